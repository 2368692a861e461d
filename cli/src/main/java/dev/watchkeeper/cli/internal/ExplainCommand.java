package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.doctor.internal.Fetcher;
import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.internal.json.Json;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;

@Command(name = "explain", description = "Tell one object's story, as a running Watchkeeper operator remembers it.")
final class ExplainCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "URL", description = "The operator's status page.")
    String address;

    @Parameters(
            index = "1..2",
            arity = "1..2",
            hideParamSyntax = true,
            paramLabel = "KIND/NAME",
            description = "Such as widget/web. A controller's name may stand for the kind.")
    List<String> words;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NS",
            description = "Default: every namespace that has the name.")
    @Nullable
    String namespace;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "text (the default) or json.")
    DoctorCommand.Format format = DoctorCommand.Format.TEXT;

    @Override
    public Integer call() throws IOException {
        URI story = UsageException.checking(() -> Fetcher.address(address))
                .resolve("/story.json" + Subjects.query(words, namespace));
        JsonNode answer = new Fetcher(null, null).json(story);
        String note = answer.path("note").asString("");
        if (answer.path("stories").isEmpty() && answer.path("elsewhere").isEmpty()) {
            throw new IllegalStateException(note.isEmpty() ? address + " is not a Watchkeeper operator" : note);
        }
        var out = new Output();
        if (format == DoctorCommand.Format.JSON) {
            out.line(Json.bytes(answer));
        } else {
            for (String line : answer.path("stories")
                    .valueStream()
                    .flatMap(each -> describe(each).stream())
                    .toList()) {
                out.line(Text.line(line, 8000));
            }
        }
        if (!note.isEmpty()) {
            System.err.println(Text.line(note, 1000));
        }
        return elsewhere(answer);
    }

    /** Names the replicas for which the one that was asked cannot answer, and returns the exit status. */
    static int elsewhere(JsonNode answer) {
        answer.path("elsewhere").forEach(line -> System.err.println(Text.line(line.asString(""), 1000)));
        return answer.path("elsewhere").isEmpty() ? 0 : 4;
    }

    private static List<String> describe(JsonNode story) {
        List<String> lines = new ArrayList<>();
        lines.add(text(story, "kind") + " " + text(story, "object") + ", reconciled by " + text(story, "controller"));
        lines.add("Next: " + text(story, "next"));
        JsonNode trouble = story.path("trouble");
        if (trouble.isObject()) {
            lines.add(text(trouble, "summary") + ": " + text(trouble, "cause"));
            text(trouble, "stack").lines().forEach(line -> lines.add("  " + line));
        }
        int hidden = story.path("childCount").asInt(0) - story.path("children").size();
        lines.add("Children: " + (story.path("children").isEmpty() ? "none" : joined(story, "children"))
                + (hidden > 0 ? ", and " + hidden + " more" : ""));
        story.path("childStates").forEach(child -> lines.add("  " + child.asString("")));
        if (!story.path("references").isEmpty()) {
            lines.add("Refers to: " + joined(story, "references"));
        }
        lines.add(
                story.path("reconciles").isEmpty()
                        ? "No reconcile is remembered."
                        : "Reconciles, newest first; the last " + text(story, "mostKept") + " are kept:");
        for (JsonNode run : story.path("reconciles")) {
            lines.add("  " + text(run, "started") + "  "
                    + (!text(run, "waitsFor").isEmpty()
                            ? "waits: " + text(run, "waitsFor")
                            : text(run, "error").isEmpty()
                                    ? text(run, "outcome")
                                            .toLowerCase(Locale.ROOT)
                                            .replace('_', ' ')
                                    : "failed: " + text(run, "error")));
            lines.add("    triggered by " + joined(run, "triggers"));
            lines.add("    " + text(run, "time"));
            run.path("sent").forEach(write -> lines.add("    " + write.asString("")));
            run.path("deletions").forEach(deletion -> lines.add("    " + deletion.asString("")));
            if (run.path("skippedWrites").asInt(0) > 0) {
                lines.add("    applies that needed no request: " + text(run, "skippedWrites"));
            }
            run.path("warnings").forEach(warning -> lines.add("    the server warns: " + warning.asString("")));
        }
        lines.add("");
        return lines;
    }

    private static String text(JsonNode node, String name) {
        return node.path(name).asString("");
    }

    private static String joined(JsonNode node, String name) {
        return node.path(name).valueStream().map(each -> each.asString("")).collect(Collectors.joining(", "));
    }
}
