package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.controller.Action;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/**
 * One thing that a user does.
 *
 * @param title for a person
 * @param calls what it does, as data that can be shown and read again; empty for a step that the user has written
 * @param unhealthy whether the workloads that it changes never become Ready
 * @param passes the time that passes in it
 */
public record Step(
        String title, List<JsonNode> calls, boolean unhealthy, Duration passes, Action<CrashTest.Run> action) {
    public static Step written(String title, Action<CrashTest.Run> action) {
        return new Step(title, List.of(), false, Duration.ZERO, action);
    }

    public static Step of(String title, List<JsonNode> calls) {
        return new Step(
                title,
                calls,
                false,
                Duration.ZERO,
                run -> calls.forEach(call -> {
                    if (call.has("apply")) {
                        run.apply(Json.text(call.get("apply")));
                    } else if (call.has("delete")) {
                        run.delete(Json.text(call.get("delete")));
                    } else if (call.has("replace")) {
                        run.replace(
                                Json.text(call.get("replace")),
                                call.get("at").asString(),
                                call.get("by").asString());
                    }
                }));
    }

    public static Step apply(String title, JsonNode object) {
        return of(title, List.of(Json.object().set("apply", object)));
    }

    public static Step replace(String title, JsonNode object, String pointer, String value) {
        return of(
                title, List.of(Json.object().put("at", pointer).put("by", value).set("replace", nameOf(object))));
    }

    public static Step delete(JsonNode object) {
        return of("delete " + titleOf(object), List.of(Json.object().set("delete", nameOf(object))));
    }

    public static Step advance(Duration time) {
        return new Step(
                "let " + Durations.text(time) + " pass",
                List.of(Json.object()),
                false,
                MovableClock.checked(time),
                run -> {});
    }

    /** Several things in a row, with no rest in between. */
    public static Step all(List<Step> steps) {
        return steps.isEmpty()
                ? of("nothing", List.of(Json.object()))
                : of(
                        steps.stream().map(Step::title).collect(Collectors.joining(", and ")),
                        steps.stream().flatMap(step -> step.calls.stream()).toList());
    }

    public Step withBrokenWorkloads() {
        return new Step(title + ", with which the Pods never become Ready", calls, true, passes, action);
    }

    /** The call on a {@code CrashTest} that does the same. */
    public String code() {
        return passes.isZero()
                ? (unhealthy ? "unhealthyStep(" : "step(") + lambda() + ")"
                : "advance(Duration.ofMinutes(" + passes.toMinutes() + "))";
    }

    public String lambda() {
        List<String> code = calls.stream()
                .filter(call -> !call.isEmpty())
                .map(call -> call.has("apply")
                        ? "run.apply(" + literal(withheld(call.get("apply"))) + ")"
                        : call.has("delete")
                                ? "run.delete(" + literal(call.get("delete")) + ")"
                                : "run.replace(" + literal(call.get("replace")) + ", " + call.get("at") + ", "
                                        + call.get("by") + ")")
                .toList();
        return code.size() == 1
                ? "run -> " + code.get(0)
                : code.stream().map(call -> call + "; ").collect(Collectors.joining("", "run -> { ", "}"));
    }

    /** A copy without a Secret's values. */
    public static JsonNode withheld(JsonNode object) {
        JsonNode shown = object.deepCopy();
        if (object.path("kind").asString("").equals("Secret")) {
            shown.path("stringData").properties().forEach(each -> each.setValue(StringNode.valueOf("withheld")));
            shown.path("data").properties().forEach(each -> each.setValue(StringNode.valueOf("withheld")));
        }
        return shown;
    }

    public static ObjectNode nameOf(JsonNode object) {
        ObjectNode name = Json.object()
                .put("apiVersion", object.path("apiVersion").asString())
                .put("kind", object.path("kind").asString());
        return name.set(
                "metadata", ((ObjectNode) object.get("metadata")).deepCopy().retain("namespace", "name"));
    }

    public static String titleOf(JsonNode object) {
        return object.path("kind").asString() + " "
                + object.at("/metadata/name").asString("");
    }

    private static String literal(JsonNode object) {
        return Json.text(StringNode.valueOf(Json.text(object)));
    }
}
