package dev.watchkeeper.cli.explore.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.testkit.internal.search.Goals;
import dev.watchkeeper.transport.internal.json.Json;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * What the user has asked for, with the files read. It goes to the sandbox as a line of JSON.
 *
 * @param crds a JSON array, as is {@code samples}; each of the {@code values} is JSON too
 * @param replay empty for a search; {@code log} is empty for none
 * @param options the words of the command line that a replay needs again
 */
public record Job(
        List<String> command,
        String crds,
        String samples,
        long budgetMillis,
        long seed,
        int part,
        int parts,
        List<String> only,
        List<String> skipped,
        List<String> fixed,
        List<String> withoutEffect,
        Map<String, List<String>> values,
        List<String> ignored,
        String replay,
        String log,
        boolean json,
        List<String> options) {
    public Goals goals() {
        var goals = new Goals();
        goals.setBudget(Duration.ofMillis(budgetMillis));
        goals.setPart(part, parts);
        goals.seed = seed;
        goals.only.addAll(only);
        goals.skipped.addAll(skipped);
        goals.fixed.addAll(fixed);
        goals.withoutEffect.addAll(withoutEffect);
        values.forEach((field, some) -> goals.values.put(
                field,
                some.stream().map(text -> Json.tree(text.getBytes(UTF_8))).toList()));
        goals.progress = line -> System.err.println(Text.line(line, 500));
        return goals;
    }
}
