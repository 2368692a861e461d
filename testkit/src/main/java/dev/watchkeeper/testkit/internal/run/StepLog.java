package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.transport.ApiException;
import java.util.List;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/**
 * What the operator has done in one step.
 *
 * @param sent the bodies of its writes to children, taken or not; as text where they are not JSON
 * @param refusals of the writes that the server has not taken by the end
 * @param warnings the bodies of its Warning Events
 * @param commands what it has run in Pods
 */
public record StepLog(
        List<Write> writes,
        List<JsonNode> sent,
        List<ApiException> refusals,
        List<String> warnings,
        Set<String> commands) {
    /** Its {@code target} is the method, the resource and the subresource, which are the same in every run. */
    public record Write(String target, String request) {}
}
