package dev.watchkeeper.webhook;

import dev.watchkeeper.transport.internal.json.Json;
import tools.jackson.databind.node.ObjectNode;

/** What is served at one path: it turns a review's {@code request} into its {@code response}, less the UID. */
interface Hook {
    /** Admits everything. It answers {@link Registration}'s own dry runs. */
    Hook PROBE = (request, room) -> Json.bytes(Json.object().put("allowed", true));

    byte[] answer(RawJson request, Capacity.Room room);

    /** The response for a request that could not be answered. */
    default ObjectNode refusal(int code, String message) {
        ObjectNode response = Json.object().put("allowed", false);
        response.putObject("status").put("code", code).put("message", message);
        return response;
    }
}
