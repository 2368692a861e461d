package dev.watchkeeper.testkit.internal.run;

import dev.watchkeeper.controller.Action;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.transport.internal.json.Json;
import java.util.List;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.node.StringNode;

/**
 * One thing that a user does.
 *
 * @param title for a person
 * @param code the call on a {@code CrashTest} that does the same; empty for a step that the user has written
 * @param unhealthy whether the workloads that it changes never become Ready
 */
public record Step(String title, String code, boolean unhealthy, Action<CrashTest.Run> action) {
    public static Step apply(String title, JsonNode object) {
        String json = Json.text(object);
        JsonNode shown = object.deepCopy();
        if (object.path("kind").asString("").equals("Secret")) {
            shown.path("stringData").properties().forEach(each -> each.setValue(StringNode.valueOf("withheld")));
            shown.path("data").properties().forEach(each -> each.setValue(StringNode.valueOf("withheld")));
        }
        return new Step(title, "run -> run.apply(" + literal(Json.text(shown)) + ")", false, run -> run.apply(json));
    }

    public static Step replace(String title, JsonNode object, String pointer, String value) {
        String json = Json.text(nameOf(object));
        return new Step(
                title,
                "run -> run.replace(" + literal(json) + ", " + literal(pointer) + ", " + literal(value) + ")",
                false,
                run -> run.replace(json, pointer, value));
    }

    public static Step delete(JsonNode object) {
        String json = Json.text(nameOf(object));
        return new Step(
                "delete " + titleOf(object),
                "run -> run.delete(" + literal(json) + ")",
                false,
                run -> run.delete(json));
    }

    /** Several things in a row, with no rest in between. */
    public static Step all(List<Step> steps) {
        return steps.size() == 1
                ? steps.get(0)
                : new Step(
                        steps.isEmpty()
                                ? "nothing"
                                : steps.stream().map(Step::title).collect(Collectors.joining(", and ")),
                        steps.stream()
                                .map(step -> step.code.replaceFirst("^run -> ", "") + "; ")
                                .collect(Collectors.joining("", "run -> { ", "}")),
                        false,
                        run -> {
                            for (Step step : steps) {
                                step.action.run(run);
                            }
                        });
    }

    public Step withBrokenWorkloads() {
        return new Step(title + ", with which the Pods never become Ready", code, true, action);
    }

    public static ObjectNode nameOf(JsonNode object) {
        ObjectNode name = ((ObjectNode) object).deepCopy().retain("apiVersion", "kind", "metadata");
        name.withObject("/metadata").retain("namespace", "name");
        return name;
    }

    public static String titleOf(JsonNode object) {
        return object.path("kind").asString() + " "
                + object.at("/metadata/name").asString();
    }

    private static String literal(String text) {
        return Json.text(StringNode.valueOf(text));
    }
}
