"""The summaries of one traversal, and the calls that they let Neo4j cross."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from explorer.core.ids import pack_edge_key
from explorer.queries.dependence.call_graph import CallSite
from explorer.queries.dependence.invocations import Invocation
from explorer.queries.dependence.ports import Port
from explorer.queries.dependence.search import Search


class SummaryTable:
    """`searches` has the summary of each callee and entry port, and `crossing_counts` how often each led further."""

    def __init__(self, *, forward: bool) -> None:
        self._forward = forward
        self.searches: dict[tuple[Invocation, Port], Search] = {}
        self.crossing_counts: Counter[Search] = Counter()

    def find_crossing(self, search: Search, site: CallSite, source: int, target: int) -> tuple[Search, Port] | None:
        """Return a summary and its exit, by which Neo4j went from node `source` over `site` to node `target`."""
        links = search.invocation.ports.links
        for summary in self._list_summaries(search.invocation, site, source):
            for port in summary.exits:
                if any(link.target == target for link in links.get(port.with_site(site), ())):
                    return summary, port
        return None

    def list_cut_edges(self, invocation: Invocation) -> list[int]:
        """Return the keys of the edges that Neo4j must not follow, given the summaries found so far.

        A call's node connects all its open inputs to all its open outputs, so those must be a complete bipartite part
        of its summary. That lets one traversal cross a whole chain of calls.
        """
        keys = []
        for site, edges in invocation.ports.cut_edges.items():
            starts, ends = self._choose_open_nodes(invocation, site)
            sources, targets = (starts, ends) if self._forward else (ends, starts)
            call = site.node.order
            keys += [
                pack_edge_key(source, target)
                for source, target in edges
                if not (source in sources if target == call else target in targets)
            ]
        return keys

    def _choose_open_nodes(self, invocation: Invocation, site: CallSite) -> tuple[set[int], set[int]]:
        """Return nodes before and after `site`, in traversal order, such that each of the former reaches the latter."""
        if site not in invocation.callees or site.is_transparent:
            return set(), set()
        links, call, forward = invocation.ports.links, site.node.order, self._forward
        reachable, weights = defaultdict[int, set[int]](set), Counter[int]()
        for start, port in invocation.ports.site_entries[site]:
            if summary := self._find_summary(invocation, port):
                weights[start] += self.crossing_counts[summary]
                for exit_port in summary.exits:
                    targets = (link.target for link in links.get(Port(site, exit_port.kind, exit_port.key), ()))
                    reachable[start].update(target for target in targets if isinstance(target, int))
        if site.node in site.results:  # The node is also the result, so reaching it must mean exactly that.
            ends = {call} if forward else reachable[call]
        else:
            ends = reachable[max(reachable, key=lambda start: (weights[start], len(reachable[start])), default=call)]
        return {start for start, targets in reachable.items() if ends and ends <= targets}, ends

    def _list_summaries(self, invocation: Invocation, site: CallSite, start: int) -> Iterator[Search]:
        for node, port in invocation.ports.site_entries[site]:
            if node == start and (summary := self._find_summary(invocation, port)):
                yield summary

    def _find_summary(self, invocation: Invocation, port: Port) -> Search | None:
        assert port.site
        callee = invocation.callees.get(port.site)
        return self.searches.get((callee, Port(None, port.kind, port.key))) if callee else None
