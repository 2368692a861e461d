package dev.watchkeeper.cli.crds.internal;

import static java.util.Objects.requireNonNull;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.packaging.check.internal.CrdChange;
import dev.watchkeeper.packaging.check.internal.CrdChange.Sort;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.cluster.internal.CrdServer;
import dev.watchkeeper.packaging.cluster.internal.Migration;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;

/** Counts the stored objects that each change to a CRD affects, and settles by them what cannot be judged otherwise. */
public record StoredObjects(CrdServer server, SchemaTrial trial, Consumer<String> report) {
    private static final int MOST_OBJECTIONS = 200;

    /** How many objects, and one of them. */
    private record Tally(long count, Key example) {
        Tally plus(Tally other) {
            return new Tally(count + other.count, example);
        }

        String saying(String one, String several) {
            return count == 1 ? "1 object " + one : count + " objects " + several;
        }
    }

    public List<CrdChange> unsafe(JsonNode live, JsonNode crd) {
        List<CrdChange> unsafe = new ArrayList<>();
        CrdComparison.unsafe(live, crd).stream()
                .collect(Collectors.groupingBy(CrdChange::version, LinkedHashMap::new, Collectors.toList()))
                .forEach((version, changes) -> unsafe.addAll(
                        CrdServer.versions(live, "served").contains(version)
                                        && changes.stream()
                                                .anyMatch(change ->
                                                        change.sort() == Sort.UNJUDGED || change.concerns() != null)
                                ? new Pass(live, crd, version, changes).run()
                                : changes));
        retiredManagers(live, crd).ifPresent(unsafe::add);
        return unsafe;
    }

    /** One reading of the objects through one version. */
    private final class Pass {
        private final JsonNode live;
        private final JsonNode crd;
        private final String version;
        private final List<CrdChange> changes;
        private final Map<CrdChange, Tally> affected = new HashMap<>();
        private final Map<String, Tally> refused = new TreeMap<>();
        private boolean trying;
        private long tried;

        Pass(JsonNode live, JsonNode crd, String version, List<CrdChange> changes) {
            this.live = live;
            this.crd = crd;
            this.version = version;
            this.changes = changes;
            trying = changes.stream().anyMatch(change -> change.sort() == Sort.UNJUDGED);
        }

        List<CrdChange> run() {
            server.forEach(live, version, this::look, () -> {
                affected.clear();
                refused.clear();
                tried = 0;
            });
            List<CrdChange> left = new ArrayList<>();
            for (CrdChange change : changes) {
                Tally tally = affected.get(change);
                if (change.sort() == Sort.UNJUDGED && trying && tally == null) {
                    continue;
                }
                String count = tally == null
                        ? "no object holds it"
                        : change.sort() == Sort.LOSES
                                ? tally.saying("holds it", "hold it")
                                : tally.saying("is affected", "are affected");
                left.add(
                        change.concerns() == null
                                ? change
                                : new CrdChange(
                                        change.sort(), change.crd(), version, change.what() + " (" + count + ")"));
            }
            refused.forEach((objection, tally) -> left.add(new CrdChange(
                    Sort.REFUSES,
                    CrdComparison.nameOf(crd),
                    version,
                    objection + " (" + tally.saying("is refused: ", "are refused, such as ") + tally.example() + ")")));
            if (trying) {
                report.accept(Text.line(
                        "Tried " + tried + (tried == 1 ? " stored object" : " stored objects") + " of "
                                + CrdComparison.nameOf(crd) + " under the new schema of " + version + ".",
                        1000));
            }
            return left;
        }

        private void look(JsonNode object) {
            var one = new Tally(1, CrdServer.keyOf(object));
            changes.stream()
                    .filter(change ->
                            change.concerns() != null && change.concerns().test(object))
                    .forEach(change -> affected.merge(change, one, Tally::plus));
            try {
                for (String objection : trying
                        ? trial.objections(
                                live.at("/spec/names/kind").asString(),
                                requireNonNull(CrdComparison.versions(crd).get(version)),
                                object)
                        : Set.<String>of()) {
                    refused.merge(
                            refused.size() < MOST_OBJECTIONS || refused.containsKey(objection)
                                    ? objection
                                    : "other causes",
                            one,
                            Tally::plus);
                }
                tried++;
            } catch (ApiException | UncheckedIOException e) {
                trying = false;
                report.accept(Text.line(
                        "The objects of " + CrdComparison.nameOf(crd) + " cannot be tried: " + Text.of(e), 2000));
            }
        }
    }

    private Optional<CrdChange> retiredManagers(JsonNode live, JsonNode crd) {
        Set<String> removed = CrdComparison.removedVersions(live, crd);
        var count = new AtomicLong();
        if (!removed.isEmpty() && !CrdServer.versions(live, "served").isEmpty()) {
            server.forEach(
                    live,
                    CrdServer.readableVersion(live),
                    object -> count.addAndGet(Migration.isManagedThrough(object, removed::contains) ? 1 : 0),
                    () -> count.set(0));
        }
        return Optional.of(count.get())
                .filter(objects -> objects > 0)
                .map(objects -> new CrdChange(
                        Sort.REFUSES,
                        CrdComparison.nameOf(crd),
                        "",
                        "the managedFields of " + objects + (objects == 1 ? " object" : " objects") + " name "
                                + String.join(" or ", removed)
                                + ", so applies to them would fail; run `watchkeeper migrate` first"));
    }
}
