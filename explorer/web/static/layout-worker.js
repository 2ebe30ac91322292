// The web worker that computes a layered graph layout, so that the main thread stays responsive.

importScripts("../vendor/dagre.min.js");

const toClusterId = (groupId) => `group ${groupId}`;
// Reversing the back edges during layout keeps the nodes of a cycle in source order.
const getLayoutEnds = ({ source, target, isBackEdge }) => (isBackEdge ? [target, source] : [source, target]);

onmessage = ({ data: { nodes, edges, groups } }) => {
  const graph = new dagre.graphlib.Graph({ compound: true, multigraph: true });
  graph.setGraph({ nodesep: 18, edgesep: 10, ranksep: 34, marginx: 16, marginy: 16 });
  for (const { id } of groups) graph.setNode(toClusterId(id), {});
  for (const { id, width, height } of nodes) graph.setNode(id, { width, height });
  for (const { id, parent_id } of groups) if (parent_id) graph.setParent(toClusterId(id), toClusterId(parent_id));
  for (const { id, group_id } of nodes) if (group_id) graph.setParent(id, toClusterId(group_id));
  edges.forEach((edge, index) => {
    const label = { width: edge.labelWidth, height: edge.labelWidth && 12, labelpos: "c" };
    graph.setEdge(...getLayoutEnds(edge), label, index);
  });
  dagre.layout(graph);
  postMessage({
    size: graph.graph(),
    nodes: nodes.map(({ id }) => graph.node(id)),
    groups: groups.map(({ id }) => graph.node(toClusterId(id))),
    edges: edges.map((edge, index) => {
      const route = graph.edge(...getLayoutEnds(edge), index);
      return { ...route, points: edge.isBackEdge ? route.points.toReversed() : route.points };
    }),
  });
};
