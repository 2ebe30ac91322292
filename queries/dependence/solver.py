"""Context-sensitive reachability, by tabulation of summaries (Horwitz, Reps and Binkley).

Neo4j traverses each function up to its calls. A summary is a search from one port of a callee; the exits that it
reaches resume the searches of the callers that asked for it.
"""

from collections import deque
from collections.abc import Callable, Iterable
from enum import Enum, auto

from explorer.queries.dependence.aliasing import AliasClass, Hazard, LocalClass
from explorer.queries.dependence.call_graph import CallSite
from explorer.queries.dependence.expansion import Expander
from explorer.queries.dependence.graph import DependenceGraph
from explorer.queries.dependence.invocations import Endpoint, Invocation
from explorer.queries.dependence.options import Certainty, DependenceKind, Seed
from explorer.queries.dependence.ports import SHARED_PORT_KINDS, Port, PortKind, Vertex
from explorer.queries.dependence.search import Cause, Overlap, Search, SearchRole
from explorer.queries.dependence.summaries import SummaryTable

# After this many rounds, or with this many sites, a search requests the summaries of all its calls at once.
_MAX_ROUNDS_ON_DEMAND = 3
_MAX_SITES_ON_DEMAND = 16
# A callee with more ports than this for each of its sites gets one search for each site, and not one for each port.
_MAX_PORTS_PER_SITE = 12
_MAX_PRIVATE_DEPTH = 8
_MAX_ROUNDS = 16  # Statements for one search, after which it continues on a copy of the edges.


class Ascent(Enum):
    """How a traversal leaves the function in which it starts."""

    NEVER = auto()
    SHARED_MEMORY = auto()  # Through globals and other shared memory, to other functions.
    ALWAYS = auto()


class DependenceSolver:
    """One traversal of `graph`. With `details`, the searches of the result keep the descriptions of their nodes."""

    def __init__(self, graph: DependenceGraph, certainty: Certainty, ascent: Ascent, *, details: bool = False) -> None:
        self.graph, self.certainty, self._ascent, self._details = graph, certainty, ascent, details
        self._options, self._call_graph = graph.options, graph.call_graph
        self._invocations = graph.invocations[certainty]
        self._expander = Expander(graph.scope, graph.options, certainty)
        self.summaries = SummaryTable(forward=graph.options.forward)
        self._result_searches: dict[tuple[Invocation, SearchRole], Search] = {}
        self._active: dict[Search, None] = {}
        self._worklist: deque[tuple[Search, Vertex]] = deque()
        # Crossings wait until the facts of all their functions can be fetched together.
        self._crossings: list[tuple[Search, Port]] = []
        self._prefetched: set[Invocation] = set()
        self._seed_contents: list[tuple[Search, Endpoint]] = []
        self._start_bodies: set[int] = set()
        self._reentered_ports: set[Port] = set()

    @property
    def result_searches(self) -> Iterable[Search]:
        return self._result_searches.values()

    def add_seeds(self, seeds: Iterable[Seed], *, includes_call_inputs: bool = True) -> None:
        """Start at `seeds`. A call stands for all that it does, or without `includes_call_inputs` for its result.

        Going forward, a pointer argument also stands for the memory that it points to.
        """
        forward = self._options.forward
        for seed in seeds:
            body = self._call_graph.symbols[seed.owner].body
            self._start_bodies.add(body)
            search = self._get_root_search(body)
            ports = search.invocation.ports
            self._reach_vertex(search, ports.register_node(seed), None)
            if (
                forward
                and self._options.memory
                and (contents := search.invocation.create_contents_endpoint(seed.order))
            ):
                self._seed_contents.append((search, contents))
            if includes_call_inputs and (site := ports.sites.get(seed.order)) and not site.is_transparent:
                cause = Cause(search, seed.order, DependenceKind.OPERAND)
                for state in ports.call_states[seed.order].values():
                    self._reach_vertex(search, ports.register_node(state), cause)
                for port in [Port(site, PortKind.CONTROL)] if forward else ports.site_ports[site]:
                    # Like any other value, a result does not depend on the condition under which it is computed.
                    if port.is_input and (forward or port.kind is not PortKind.CONTROL or not site.results):
                        self._reach_vertex(search, port, cause)

    def solve_searches(self, is_finished: Callable[[], object] = lambda: False) -> None:
        """Run to a fixed point, or until `is_finished`."""
        if self._options.max_depth:
            self._solve_to_depth(self._options.max_depth)
            return
        self._run_rounds(is_finished)
        # The contents of the seeds come last, because a path from their values is a more informative witness.
        for search, contents in self._seed_contents if not is_finished() else ():
            self._send_memory(search, contents)
        self._run_rounds(is_finished)

    def _run_rounds(self, is_finished: Callable[[], object]) -> None:
        """Expand the searches that have pending seeds, the deepest summaries first."""
        self._drain_worklist()
        while self._active and not is_finished():
            depth = max(search.depth for search in self._active)
            batch = [search for search in self._active if search.depth == depth]
            if self._prefetch_summaries(batch):
                self._drain_worklist()
                continue
            for search in batch:
                del self._active[search]
                search.round_count += 1
            results = [(item, self._expander.expand_locally(item)) for item in batch if item.round_count > _MAX_ROUNDS]
            batch, details = [search for search in batch if search.pending], self._details and depth == 0
            results += self._expander.expand_searches(batch, self.summaries.list_cut_edges, details=details)
            for search, orders in results:
                self._enqueue_nodes(search, orders)
            self._drain_worklist()

    def _solve_to_depth(self, max_depth: int) -> None:
        """Follow at most `max_depth` edges within the seeds' functions. An alias counts as one edge."""
        for search in list(self._active):
            if not search.invocation.has_overlaps:
                list(self._expander.expand_searches([search], self.summaries.list_cut_edges, details=self._details))
                continue
            frontier = self._expander.expand_frontier(search, ())
            for _ in range(max_depth):
                if not frontier:
                    break
                self._enqueue_nodes(search, frontier)
                self._drain_worklist()
                frontier = self._expander.expand_frontier(search, frontier)

    def _enqueue_nodes(self, search: Search, orders: Iterable[int]) -> None:
        """Schedule a visit of the reached nodes that may have links or aliases."""
        watched = search.invocation.ports.nodes
        self._worklist.extend((search, order) for order in orders if order in watched)

    def _drain_worklist(self) -> None:
        while self._worklist:
            while self._worklist:
                self._visit_vertex(*self._worklist.popleft())
            crossings, self._crossings = self._crossings, []
            self.graph.facts.prefetch_facts(
                body for search, port in crossings for body in self._list_crossed_bodies(search, port)
            )
            for search, port in crossings:
                (self._enter_callees if port.site else self._return_to_callers)(search, port)

    def _reach_vertex(self, search: Search, vertex: Vertex, cause: Cause | None) -> None:
        if vertex in search.causes or vertex in search.reached:
            return
        if isinstance(vertex, Port):
            if vertex.site and vertex.site.node.element_id in self._options.excluded_nodes:
                return
            self._worklist.append((search, vertex))
        else:
            seed = search.invocation.ports.nodes[vertex]
            if seed.element_id in self._options.excluded_nodes:
                return
            search.pending[vertex], self._active[search] = seed, None
        search.causes[vertex] = cause

    def _visit_vertex(self, search: Search, vertex: Vertex) -> None:
        invocation = search.invocation
        if isinstance(vertex, int):
            if invocation.ports.nodes[vertex].element_id in self._options.stop_nodes:
                return
        elif vertex.site and vertex.site.node.element_id in self._options.stop_nodes:
            search.entered_sites.setdefault(vertex.site, vertex)
            return
        elif (vertex.is_input == self._options.forward) == bool(vertex.site):
            self._leave_function(search, vertex)
        elif vertex.kind in SHARED_PORT_KINDS:
            self._receive_shared_memory(search, vertex)
        for link in invocation.ports.links.get(vertex, ()):
            self._reach_vertex(search, link.target, Cause(search, vertex, link.kind, link.is_possible, link.return_op))
        for sender in invocation.senders.get(vertex, ()):
            self._send_memory(search, sender)

    def _leave_function(self, search: Search, port: Port) -> None:
        """Handle a port that leads into a callee, or out of the function."""
        if port.site or search.role is SearchRole.ROOT:
            self._crossings.append((search, port))
        elif search.role is SearchRole.SUMMARY:
            search.exits[port] = None
            for subscriber, entry in search.subscribers:
                self._apply_summary(subscriber, entry, search, port)

    def _receive_shared_memory(self, search: Search, port: Port) -> None:
        alias_class: AliasClass = port.key  # type: ignore[assignment]
        if port.site:
            self._send_memory(search, search.invocation.create_site_endpoint(port, alias_class))
            return
        sender = Endpoint(port, [alias_class], None, None)
        for receiver in search.invocation.list_receivers(alias_class):
            if receiver.is_exported:
                self._reach_receiver(search, Overlap(alias_class, sender, receiver))

    def _send_memory(self, search: Search, sender: Endpoint) -> None:
        exit_kind = PortKind.SHARED_OUTPUT if self._options.forward else PortKind.SHARED_INPUT
        for alias_class in sender.classes:
            if sender.is_exported and not isinstance(alias_class, LocalClass):
                boundary = Endpoint(Port(None, exit_kind, alias_class), [alias_class], None, None)
                self._reach_receiver(search, Overlap(alias_class, sender, boundary))
            if sender.time is None:
                continue
            if alias_class not in search.remaining_receivers:
                search.remaining_receivers[alias_class] = list(search.invocation.list_receivers(alias_class))
            receivers, skipped = search.remaining_receivers[alias_class], []
            while receivers and (time := receivers[-1].time) is not None and time > sender.time:
                receiver = receivers.pop()
                if receiver.memory_object is sender.memory_object is not None:
                    skipped.append(receiver)
                else:
                    self._reach_receiver(search, Overlap(alias_class, sender, receiver))
            receivers += reversed(skipped)

    def _reach_receiver(self, search: Search, overlap: Overlap) -> None:
        is_possible = isinstance(overlap.alias_class, Hazard)
        cause = Cause(search, overlap.sender.vertex, DependenceKind.MEMORY, is_possible, overlap=overlap)
        self._reach_vertex(search, overlap.receiver.vertex, cause)

    def _enter_callees(self, search: Search, port: Port) -> None:
        site, entry = port.site, port.with_site(None)
        assert site
        for callee in site.callees:
            invocation = self._invocations.get_callee_invocation(search.invocation, site, callee)
            is_used = entry in invocation.ports.links or entry.kind in SHARED_PORT_KINDS
            if is_used or entry.kind is PortKind.ARGUMENT:
                search.entered_sites.setdefault(site, port)
            if not is_used:
                continue
            cause = Cause(search, port, DependenceKind.CALL, site.is_external)
            if search.role is not SearchRole.SUMMARY:
                self._reach_vertex(self._get_result_search(invocation, SearchRole.CALLEE), entry, cause)
            if site.is_transparent and not self.graph.points_to.objects[callee]:
                continue
            if self._prefers_private_summary(search, site):
                if (summary := search.private_summaries.get(site)) is None:
                    summary = search.private_summaries[site] = Search(invocation, SearchRole.SUMMARY, search.depth + 1)
                    summary.subscribers.append((search, Port(site, PortKind.ANY_INPUT)))
                self._reach_vertex(summary, entry, cause)
                continue
            summary = self._get_summary(invocation, entry, search.depth + 1)
            summary.subscribers.append((search, port))
            for exit_port in summary.exits:
                self._apply_summary(search, port, summary, exit_port)

    def _apply_summary(self, search: Search, entry: Port, summary: Search, exit_port: Port) -> None:
        site = entry.site
        assert site
        if search.private_summaries.get(site) is summary:
            cause = Cause(summary, exit_port, DependenceKind.CALL, site.is_external)
        else:
            cause = Cause(search, entry, DependenceKind.CALL, site.is_external, summary=(summary, exit_port))
        cause_count = len(search.causes)
        self._reach_vertex(search, exit_port.with_site(site), cause)
        self.summaries.crossing_counts[summary] += len(search.causes) > cause_count

    def _return_to_callers(self, search: Search, port: Port) -> None:
        for site in self._list_return_sites(search, port):
            cause = Cause(search, port, DependenceKind.CALL, site.is_external)
            self._reach_vertex(self._get_root_search(site.body), port.with_site(site), cause)
        if bodies := self._list_reentered_bodies(search, port):
            self._reentered_ports.add(port)
            kind = PortKind.SHARED_INPUT if self._options.forward else PortKind.SHARED_OUTPUT
            for body in bodies:
                cause = Cause(search, port, DependenceKind.MEMORY)
                self._reach_vertex(self._get_root_search(body), Port(None, kind, port.key), cause)

    def _list_return_sites(self, search: Search, port: Port) -> list[CallSite]:
        if self._ascent is Ascent.NEVER or (
            self._ascent is Ascent.SHARED_MEMORY and port.kind not in SHARED_PORT_KINDS
        ):
            return []
        sites = self._call_graph.callers[body := search.invocation.body]
        if self._ascent is Ascent.SHARED_MEMORY and body not in self._start_bodies:  # That would be another invocation.
            sites = [site for site in sites if site.body not in self._start_bodies]
        return [site for site in sites if not (site.is_external and self.certainty is Certainty.CERTAIN)]

    def _list_reentered_bodies(self, search: Search, port: Port) -> list[int]:
        """Return the entry points whose other invocations share the memory that leaves `search` through `port`."""
        graph, is_limited = self._call_graph, self._ascent is Ascent.SHARED_MEMORY
        if self._ascent is Ascent.NEVER or port.kind not in SHARED_PORT_KINDS or port in self._reentered_ports:
            return []
        if not graph.is_entry_point(search.invocation.body) or (is_limited and isinstance(port.key, Hazard)):
            return []
        users = self._invocations.aliasing.find_users(port.key)  # type: ignore[arg-type]
        return sorted(filter(graph.is_entry_point, users - self._start_bodies if is_limited else users))

    def _list_crossed_bodies(self, search: Search, port: Port) -> Iterable[int]:
        if port.site:
            return port.site.callees
        return [
            *(site.body for site in self._list_return_sites(search, port)),
            *self._list_reentered_bodies(search, port),
        ]

    def _prefers_private_summary(self, search: Search, site: CallSite) -> bool:
        port_count = max(len(site.arguments or ()), len(site.results))
        site_count = len(self._call_graph.callers[site.callees[0]])
        return (
            site.arguments is not None
            and port_count > _MAX_PORTS_PER_SITE * site_count
            and search.depth < _MAX_PRIVATE_DEPTH
        )

    def _prefetch_summaries(self, searches: Iterable[Search]) -> bool:
        """Request all summaries of the functions with long chains of calls. Return whether there were any."""
        requests = []
        for search in searches:
            ports = search.invocation.ports
            is_due = search.round_count >= _MAX_ROUNDS_ON_DEMAND or len(ports.cut_edges) > _MAX_SITES_ON_DEMAND
            if is_due and search.invocation not in self._prefetched:
                self._prefetched.add(search.invocation)
                sites = [site for site in ports.cut_edges if not site.is_transparent]
                requests += [(search, site) for site in sites if not self._prefers_private_summary(search, site)]
        self.graph.facts.prefetch_facts(site.callees[0] for _, site in requests)
        for search, site in requests:
            invocation = self._invocations.get_callee_invocation(search.invocation, site, site.callees[0])
            for port in search.invocation.ports.site_ports[site]:
                if port.is_input == self._options.forward and port.with_site(None) in invocation.ports.links:
                    self._get_summary(invocation, port.with_site(None), search.depth + 1)
        return bool(requests)

    def _get_summary(self, invocation: Invocation, entry: Port, depth: int) -> Search:
        if (summary := self.summaries.searches.get((invocation, entry))) is None:
            summary = self.summaries.searches[invocation, entry] = Search(invocation, SearchRole.SUMMARY, depth)
            self._reach_vertex(summary, entry, None)
        return summary

    def _get_root_search(self, body: int) -> Search:
        invocation = self._invocations.get_entry_invocation(body)
        return self._get_result_search(invocation, SearchRole.ROOT)

    def _get_result_search(self, invocation: Invocation, role: SearchRole) -> Search:
        if (invocation, role) not in self._result_searches:
            self._result_searches[invocation, role] = Search(invocation, role)
        return self._result_searches[invocation, role]
