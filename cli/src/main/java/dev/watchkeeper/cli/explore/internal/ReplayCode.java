package dev.watchkeeper.cli.explore.internal;

import dev.watchkeeper.testkit.internal.run.Disturbance;
import dev.watchkeeper.testkit.internal.run.Step;
import dev.watchkeeper.testkit.internal.search.Scenario;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.List;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** A scenario as one word of a command line. It names the samples by their place, so it holds no Secret's value. */
final class ReplayCode {
    private static final int MOST_BYTES = 16 << 20;

    private ReplayCode() {}

    static String of(Scenario scenario, List<ObjectNode> samples) {
        Disturbance fault = scenario.fault();
        ObjectNode tree = Json.object().put("check", scenario.check().name()).put("samples", digestOf(samples));
        tree.putArray("fault")
                .add(fault.sort().name())
                .add(fault.step())
                .add(fault.number())
                .add(fault.target());
        write(scenario.steps(), samples, tree.putArray("steps"));
        write(scenario.other(), samples, tree.putArray("other"));
        var bytes = new ByteArrayOutputStream();
        try (var out = new DeflaterOutputStream(bytes)) {
            out.write(Json.bytes(tree));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes.toByteArray());
    }

    private static void write(List<Step> steps, List<ObjectNode> samples, ArrayNode into) {
        for (Step step : steps) {
            ArrayNode calls = into.addObject()
                    .put("title", step.title())
                    .put("unhealthy", step.unhealthy())
                    .putArray("calls");
            for (JsonNode call : step.calls()) {
                int sample = call.get("apply") instanceof ObjectNode object ? samples.indexOf(object) : -1;
                calls.add(
                        sample >= 0
                                ? Json.treeOf(sample)
                                : call.has("apply")
                                        ? Json.object().set("apply", Step.withheld(call.get("apply")))
                                        : call);
            }
        }
    }

    private static int digestOf(List<ObjectNode> samples) {
        return samples.stream().map(Step::titleOf).toList().hashCode();
    }

    /** @throws IllegalArgumentException if it is damaged, or was made for other samples */
    static Scenario read(String code, List<ObjectNode> samples) {
        JsonNode tree;
        try (var in = new InflaterInputStream(
                new ByteArrayInputStream(Base64.getUrlDecoder().decode(code.strip())))) {
            tree = Json.tree(in.readNBytes(MOST_BYTES));
        } catch (IOException | IllegalArgumentException | JacksonException e) {
            throw new IllegalArgumentException("the code after --replay is damaged; copy it whole from the report", e);
        }
        if (tree.path("samples").asInt(0) != digestOf(samples)) {
            throw new IllegalArgumentException(
                    "the code after --replay was made for other samples; give the same files, in the same order");
        }
        JsonNode fault = tree.path("fault");
        return new Scenario(
                steps(tree.path("steps"), samples),
                new Disturbance(
                        Disturbance.Sort.valueOf(fault.path(0).asString()),
                        fault.path(1).asInt(),
                        fault.path(2).asInt(),
                        fault.path(3).asString()),
                Scenario.Check.valueOf(tree.path("check").asString()),
                steps(tree.path("other"), samples));
    }

    private static List<Step> steps(JsonNode list, List<ObjectNode> samples) {
        return list.valueStream()
                .map(each -> {
                    Step step = Step.of(
                            each.path("title").asString(),
                            each.path("calls")
                                    .valueStream()
                                    .map(call -> call.isNumber()
                                            ? Json.object().set("apply", samples.get(call.asInt()))
                                            : call)
                                    .toList());
                    return new Step(
                            step.title(),
                            step.calls(),
                            each.path("unhealthy").asBoolean(),
                            step.passes(),
                            step.action());
                })
                .toList();
    }
}
