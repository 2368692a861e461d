package dev.watchkeeper.webhook;

import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What is served at one path: it turns a review's {@code request} into its {@code response}, less the UID. */
sealed interface Hook permits AdmissionHook, ConversionHook {
    ObjectNode answer(JsonNode request);

    /** The response for a request that could not be answered. */
    ObjectNode refusal(int code, String message);
}
