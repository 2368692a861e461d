package dev.watchkeeper.testkit.internal.run;

import java.util.HashMap;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** Which specs never become Ready, as with an image that does not exist: those first seen in an unhealthy step. */
final class Health {
    private final Map<JsonNode, Boolean> broken = new HashMap<>();
    private boolean breaking;

    void setBreaking(boolean now) {
        breaking = now;
    }

    /** A broken template stays so when the rest of the spec changes. */
    boolean isBroken(JsonNode workload) {
        JsonNode template = workload.at("/spec/template");
        boolean ofTemplate = !template.isMissingNode() && broken.computeIfAbsent(template, unused -> breaking);
        return broken.computeIfAbsent(workload.path("spec"), unused -> breaking) || ofTemplate;
    }
}
