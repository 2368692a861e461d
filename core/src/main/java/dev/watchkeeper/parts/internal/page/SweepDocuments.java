package dev.watchkeeper.parts.internal.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.parts.internal.findings.Activity;
import dev.watchkeeper.parts.internal.findings.Findings;
import dev.watchkeeper.parts.internal.sweep.Orphan;
import dev.watchkeeper.parts.internal.sweep.Sweeps;
import dev.watchkeeper.runtime.internal.Trouble;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.Comparator;
import java.util.UUID;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The JSON about outside entries that have no owner, and a person's removal of one. */
record SweepDocuments(Findings findings, Replicas replicas) {
    private static final int MOST_ENTRIES = 100_000;

    JsonNode entries() {
        ObjectNode answer = Json.object().putPOJO("elsewhere", replicas.others());
        ArrayNode entries = answer.putArray("entries");
        ArrayNode failures = answer.putArray("failures");
        for (Activity activity : findings.activities()) {
            ControllerFacts<?> facts = ControllerFacts.of(activity.controller);
            Sweeps<?> sweeps = facts.sweeps().orElse(null);
            if (sweeps == null) {
                continue;
            }
            sweeps.orphans().stream()
                    .sorted(Comparator.comparing(Orphan::toString))
                    .limit(MOST_ENTRIES)
                    .forEach(orphan -> entries.addObject()
                            .put("controller", activity.controller.name())
                            .put("id", orphan.entry().id())
                            .put("owner", orphan.entry().owner().toString())
                            .put("ownerUid", orphan.entry().ownerUid())
                            .put("why", orphan.standing().words)
                            .put("failure", sweeps.failure(orphan.entry()).orElse(""))
                            .put("token", tokenOf(activity, orphan.entry())));
            if (!sweeps.areFullyKnown()
                    || (sweeps.areNamedByObjects() && facts.obstacle().isPresent())) {
                failures.add(activity.controller.name()
                        + " has not listed all its outside systems, so there may be more entries");
            }
            activity.controller.troubles().stream()
                    .filter(trouble -> trouble.sort() == Trouble.Sort.SWEEP)
                    .forEach(trouble -> failures.add(
                            activity.controller.name() + " failed on " + trouble.subject() + ": " + trouble.cause()));
        }
        return answer;
    }

    /** The token names the entry as it was listed, so one that has got an owner since is not touched. */
    JsonNode remove(String token) {
        int approved = 0;
        for (Activity activity : findings.activities()) {
            ControllerFacts<?> facts = ControllerFacts.of(activity.controller);
            Sweeps<?> sweeps = facts.sweeps().orElse(null);
            if (sweeps == null) {
                continue;
            }
            for (Orphan orphan : sweeps.orphans()) {
                if (tokenOf(activity, orphan.entry()).equals(token)) {
                    sweeps.approve(orphan.entry());
                    approved++;
                }
            }
        }
        return Json.object().put("approved", approved);
    }

    private static String tokenOf(Activity activity, Sweep.Entry entry) {
        return UUID.nameUUIDFromBytes(String.join(
                                "\0",
                                activity.controller.name(),
                                entry.id(),
                                entry.owner().toString(),
                                entry.ownerUid())
                        .getBytes(UTF_8))
                .toString();
    }
}
