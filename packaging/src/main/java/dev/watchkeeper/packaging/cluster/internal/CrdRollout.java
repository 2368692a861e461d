package dev.watchkeeper.packaging.cluster.internal;

import dev.watchkeeper.packaging.check.internal.CrdChange;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.check.internal.SchemaWidening;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Deadline;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Conversions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Brings one CRD as near to a release's as it can be without losing a field or refusing a write. Each call takes the
 * steps that the running Pods allow, so it is the same before and after their rollout, and for a rollback.
 */
public final class CrdRollout {
    private static final Duration BETWEEN_LOOKS = Duration.ofSeconds(1);
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(5);

    private final CrdServer server;
    private final ObjectNode release;
    private final String name;
    private final Consumer<String> report;
    private final Set<String> said = ConcurrentHashMap.newKeySet();
    private Optional<String> waitsFor = Optional.empty();

    private CrdRollout(CrdServer server, ObjectNode release, Consumer<String> report) {
        this.server = server;
        this.release = release;
        this.report = report;
        name = CrdComparison.nameOf(release);
    }

    /**
     * Takes the steps that can be taken now.
     *
     * @param wait whether to go on until every CRD is the release's, and to fail if that takes five minutes
     * @throws IllegalStateException before anything is changed, if a CRD would lose values or a stored version
     */
    public static void apply(CrdServer server, Collection<ObjectNode> crds, boolean wait, Consumer<String> report)
            throws InterruptedException {
        List<CrdRollout> open = new ArrayList<>(
                crds.stream().map(crd -> new CrdRollout(server, crd, report)).toList());
        open.forEach(rollout -> server.crd(rollout.name).ifPresent(rollout::requireSafe));
        for (Deadline end = Deadline.after(Clock.SYSTEM, LONGEST_WAIT); ; Clock.SYSTEM.sleep(BETWEEN_LOOKS)) {
            for (CrdRollout rollout : open) {
                rollout.advance();
                rollout.say(rollout.waitsFor.orElse(rollout.name + " is up to date."));
            }
            open.removeIf(rollout -> rollout.waitsFor.isEmpty());
            if (open.isEmpty() || !wait) {
                return;
            }
            if (end.hasPassed()) {
                throw new IllegalStateException(
                        "after five minutes, " + open.get(0).waitsFor.orElseThrow());
            }
        }
    }

    private void say(String line) {
        if (said.add(line)) {
            report.accept(Text.line(line, 2000));
        }
    }

    private Set<String> going(JsonNode live) {
        return CrdComparison.removedVersions(live, release);
    }

    private void requireSafe(JsonNode live) {
        for (JsonNode stored : live.at("/status/storedVersions")) {
            if (going(live).contains(stored.asString(""))) {
                throw new IllegalStateException(name + " may have objects stored as " + stored.asString("")
                        + ", which this release lacks. Deploy a release that converts it and stores another version, and run `watchkeeper migrate "
                        + name + "`");
            }
        }
        Set<String> inUse = new TreeSet<>(used(release));
        live.at("/status/storedVersions").forEach(stored -> inUse.add(stored.asString("")));
        if (Conversions.isOn(live) && !Conversions.isOn(release) && inUse.size() > 1) {
            throw new IllegalStateException(
                    name + " needs its conversion, which this release lacks, as these versions are served or stored: "
                            + String.join(", ", inUse));
        }
        SchemaWidening.addTo(release.deepCopy(), live);
    }

    private void advance() throws InterruptedException {
        waitsFor = Optional.empty();
        ObjectNode live = server.crd(name).orElse(null);
        if (live == null) {
            server.create(release);
            return;
        }
        Set<String> freed = going(live).isEmpty() ? Set.of() : free(going(live));
        ObjectNode changed = server.update(name, now -> next(now, freed));
        if (!CrdServer.versions(changed, "storage").equals(CrdServer.versions(live, "storage"))
                && Conversions.isOn(changed)
                && waitsFor.isEmpty()) {
            // An object may have been written since the check. Once every server knows, the hooks refuse such a write.
            server.awaitEveryServer();
            server.update(name, now -> next(now, Set.of()));
        }
    }

    /** The server refuses every apply to an object whose {@code managedFields} name a version that its CRD lacks. */
    private Set<String> free(Set<String> going) throws InterruptedException {
        ObjectNode unserved = server.update(name, live -> {
            going.forEach(version -> ((ObjectNode) CrdComparison.versions(live).getOrDefault(version, Json.object()))
                    .put("served", false));
            return live;
        });
        server.awaitEveryServer();
        try {
            if (!CrdServer.versions(unserved, "served").isEmpty()) {
                Migration.moveManagers(server, unserved, going::contains, this::say);
            }
            return going;
        } catch (Migration.Incomplete e) {
            waitsFor = Optional.of(name + " keeps " + String.join(", ", going)
                    + ", which it no longer serves, until those objects can be written.");
            return Set.of();
        }
    }

    private ObjectNode next(ObjectNode live, Set<String> freed) {
        ObjectNode wanted = release.deepCopy();
        SchemaWidening.addTo(wanted, live)
                .forEach(field -> say(name + " keeps " + field + ", which this release lacks."));
        CrdComparison.unsafe(live, wanted).stream()
                .filter(change ->
                        change.sort() != CrdChange.Sort.UNJUDGED && !going(live).contains(change.version()))
                .forEach(change -> say("Warning: " + change));
        ObjectNode spec = wanted.withObject("/spec");
        boolean whole = connect(wanted, live);
        CrdComparison.versions(live).forEach((version, old) -> {
            if (going(live).contains(version) && !freed.contains(version)) {
                spec.withArray("/versions").add(old);
                if (!Conversions.isOn(wanted)) {
                    spec.set("conversion", live.at("/spec/conversion"));
                }
            }
        });
        StorageChange.unfinished(server, live, wanted)
                .flatMap(change -> change.steer(wanted, this::say))
                .ifPresent(wait -> waitsFor = Optional.of(name + " " + wait + "."));
        for (String field : List.of("labels", "annotations")) {
            wanted.path("metadata").path(field).forEachEntry(live.withObject("/metadata/" + field)::set);
        }
        if (whole) {
            live.withObject("/metadata/annotations").remove(Conversions.STOPPED);
        }
        return live.set("spec", spec);
    }

    /** Gives the conversion its CA bundle. If no Pod can convert yet, it holds the versions back, and says false. */
    private boolean connect(ObjectNode wanted, JsonNode live) {
        if (!(wanted.at("/spec/conversion/webhook/clientConfig") instanceof ObjectNode config)
                || config.has("caBundle")) {
            return true;
        }
        JsonNode bundle = live.at("/spec/conversion/webhook/clientConfig/caBundle");
        if (bundle.isString()) {
            config.set("caBundle", bundle);
        }
        List<String> used = used(wanted);
        boolean hasPods = wanted.at("/metadata/annotations").has(Conversions.DEPLOYED);
        if (!hasPods || (Conversions.isOn(live) && used(live).containsAll(used))) {
            return true;
        }
        Optional<JsonNode> ready = new ConversionService(server, wanted).bundleFor(used);
        ready.ifPresentOrElse(found -> config.set("caBundle", found), () -> holdBack(wanted, live));
        return ready.isPresent();
    }

    private static List<String> used(JsonNode crd) {
        return Stream.of("served", "storage")
                .flatMap(flag -> CrdServer.versions(crd, flag).stream())
                .distinct()
                .toList();
    }

    /**
     * The versions stay as they are served and stored. Where they are converted, or only one is, they get the new
     * schemas.
     */
    private void holdBack(ObjectNode wanted, JsonNode live) {
        Map<String, JsonNode> before = CrdComparison.versions(live);
        boolean mayDiffer = Conversions.isOn(live) || used(live).size() == 1;
        waitsFor = Optional.of(name + " waits until every Pod of its operator converts "
                + String.join(", ", used(wanted)) + ", and one is ready.");
        ArrayNode versions = Json.object().arrayNode();
        CrdComparison.versions(wanted)
                .forEach((version, next) -> Optional.ofNullable(before.get(version))
                        .ifPresent(old -> versions.add(
                                mayDiffer
                                        ? ((ObjectNode) next)
                                                .set("served", old.get("served"))
                                                .set("storage", old.get("storage"))
                                        : old)));
        wanted.withObject("/spec").set("versions", versions).set("conversion", live.at("/spec/conversion"));
    }
}
