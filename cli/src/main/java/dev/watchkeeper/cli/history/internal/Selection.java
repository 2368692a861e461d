package dev.watchkeeper.cli.history.internal;

import dev.watchkeeper.recorder.internal.query.History;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The objects that {@code history} is asked about, on its command line or in the timeline's search. */
public final class Selection {
    @Parameters(
            arity = "0..2",
            paramLabel = "RESOURCE[/NAME]",
            hideParamSyntax = true,
            description = "Default: everything.")
    List<String> words = new ArrayList<>();

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NS",
            description = "Default: all.")
    String namespace = "";

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "The default.")
    boolean allNamespaces;

    /** Such as {@code deploy/web -n shop}. */
    static Selection parse(String typed) {
        var selection = new Selection();
        try {
            new CommandLine(selection)
                    .setExpandAtFiles(false)
                    .parseArgs(typed.isBlank() ? new String[0] : typed.strip().split("\\s+", -1));
        } catch (CommandLine.ParameterException e) {
            throw new IllegalArgumentException(e.getMessage() + "; a search is like deploy/web -n shop", e);
        }
        return selection;
    }

    /** Either of kubectl's forms, {@code deploy/web} or {@code deploy web}, in the first. */
    public static String subject(List<String> words) {
        if (words.size() > 2 || (words.size() == 2 && words.stream().anyMatch(word -> word.contains("/")))) {
            throw new IllegalArgumentException(
                    "name one object at a time, such as deploy/web, and not '" + String.join(" ", words) + "'");
        }
        return String.join("/", words);
    }

    /** For all time, and every type of record. */
    public History.Query query() {
        String[] parts = subject(words).split("/", 2);
        return new History.Query(
                parts[0], parts.length > 1 ? parts[1] : "", allNamespaces ? "" : namespace, Set.of(), null, null);
    }
}
