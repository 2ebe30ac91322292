// This script has the same origin as Neo4j Browser, so it can write credentials to Browser's local storage.
// The credentials are in the URL fragment, which is never sent to a server.
const parameters = new URLSearchParams(location.hash.slice(1));
const id = "$$discovery";
const credentials = {
  host: parameters.get("uri"),
  username: parameters.get("user"),
  password: parameters.get("password"),
};
localStorage.setItem("neo4j.connections", JSON.stringify({
  allConnectionIds: [id],
  connectionsById: { [id]: { id, name: id, type: "bolt", db: null, authEnabled: true, ...credentials } },
  activeConnection: id,
}));

// Any site can link to this page, so a query from the URL only fills the editor. Only the constant query is executed.
const settings = JSON.parse(localStorage.getItem("neo4j.settings")) ?? {};
if ([undefined, ":play start"].includes(settings.initCmd)) {
  settings.initCmd = INITIAL_QUERY;
}
localStorage.setItem("neo4j.settings", JSON.stringify({ ...settings, allowCrashReports: false, allowUserStats: false }));
location.replace(`./?cmd=edit&arg=${encodeURIComponent(parameters.get("query") ?? INITIAL_QUERY)}`);
