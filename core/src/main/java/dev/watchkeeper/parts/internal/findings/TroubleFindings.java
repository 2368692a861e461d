package dev.watchkeeper.parts.internal.findings;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.diagnostics.Finding;
import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Trouble;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Findings about what has kept failing or waiting. One cause is one finding, however many objects have it. */
public final class TroubleFindings {
    private static final int MOST_CAUSES = 5;
    private static final int EXAMPLES = 3;
    private static final int WATCHES_SHOWN = 10;

    /** A number that is called a code, or an HTTP status that is not a part of a name or a quantity. */
    private static final Pattern CODE = Pattern.compile(
            "(?i)\\b(?:code|status|error|errno|state|ora)\\W{1,3}(\\d\\w{0,5})\\b|(?<![\\w./-])[45]\\d\\d(?![\\w/-]|\\.\\d| (?:ms|s|seconds|bytes|of)\\b)");

    private TroubleFindings() {}

    /** The cause is all the evidence. */
    public static Finding quoting(Trouble trouble) {
        return quoting(trouble.subject(), List.of(trouble), 1);
    }

    /** The causes of a group of one sort, a line for each. */
    public static Finding quoting(String subject, List<Trouble> group, int mostLines) {
        Trouble.Sort sort = group.get(0).sort();
        String more = group.size() > mostLines ? "\nand " + (group.size() - mostLines) + " more" : "";
        String evidence =
                group.stream().limit(mostLines).map(Trouble::cause).collect(Collectors.joining("\n", "", more));
        return new Finding(sort.code, Finding.Severity.CRITICAL, subject, true, evidence, sort.remedy);
    }

    /**
     * One role is missing, or one server is away; but each API group is installed by itself, and each handler is one.
     */
    static List<Finding> ofWatches(Stream<Trouble> troubles, String member) {
        Function<Trouble, String> culprit = trouble -> trouble.sort()
                + switch (trouble.sort()) {
                    case NOT_SERVED -> trouble.subject().replaceFirst("[ /].*", "");
                    case HANDLER -> trouble.subject();
                    default -> "";
                };
        String watches = member.isEmpty() ? " watches" : " watches of the member " + member;
        return troubles
                .collect(Collectors.groupingBy(culprit, LinkedHashMap::new, Collectors.toList()))
                .values()
                .stream()
                .map(group -> group.size() == 1
                        ? quoting(group.get(0))
                        : quoting(
                                group.size() + watches,
                                group.stream()
                                        .map(each -> each.withCause(each.line()))
                                        .toList(),
                                WATCHES_SHOWN))
                .toList();
    }

    /** {@code owner} is the controller or informer that has the troubles. */
    static List<Finding> of(String owner, List<Trouble> troubles, Duration patience, Clock clock) {
        Map<String, Map<String, List<Trouble>>> lasting = troubles.stream()
                .filter(trouble -> !trouble.sort().code.isEmpty()
                        && clock.since(trouble.since()).compareTo(patience.multipliedBy(trouble.sort().patience)) >= 0)
                .sorted(Comparator.comparingLong(Trouble::since).thenComparing(Trouble::subject))
                .collect(Collectors.groupingBy(
                        trouble -> trouble.sort().code,
                        TreeMap::new,
                        Collectors.groupingBy(TroubleFindings::causeOf, LinkedHashMap::new, Collectors.toList())));
        return lasting.values().stream()
                .flatMap(causes -> causes.values().stream()
                        .sorted(Comparator.comparingInt(group -> -group.size()))
                        .limit(MOST_CAUSES)
                        .map(group -> finding(owner, group, causes.size(), clock)))
                .toList();
    }

    /**
     * The message without what tells one object from the next: its names, and numbers other than the error's code. The
     * classes of its causes count too.
     */
    public static String causeOf(Trouble trouble) {
        Set<String> names =
                Set.copyOf(List.of(trouble.subject().replaceFirst(".* ", "").split("[/.-]", -1)));
        return trouble.sort()
                + trouble.stack()
                        .lines()
                        .filter(line -> line.startsWith("caused by "))
                        .collect(Collectors.joining())
                + Stream.concat(
                                Arrays.stream(trouble.cause().split("[^\\p{L}\\p{N}]+", -1))
                                        .filter(word -> !word.matches(".*\\d.*")),
                                CODE.matcher(trouble.cause())
                                        .results()
                                        .map(code -> requireNonNullElse(code.group(1), code.group())))
                        .filter(word -> !names.contains(word))
                        .collect(Collectors.joining(" "));
    }

    private static Finding finding(String owner, List<Trouble> group, int causes, Clock clock) {
        Trouble first = group.get(0);
        Trouble.Sort sort = first.sort();
        String others = group.size() == 1
                ? ""
                : group.size() + " objects have this cause, such as "
                        + group.stream().limit(EXAMPLES).map(Trouble::subject).collect(Collectors.joining(", "))
                        + ". The first ";
        return new Finding(
                sort.code,
                sort == Trouble.Sort.WAITING ? Finding.Severity.WARNING : Finding.Severity.CRITICAL,
                group.size() == 1 && sort.isOfObject() ? owner + " " + first.subject() : owner,
                true,
                others + (sort.isOfObject() || group.size() > 1 ? "" : first.subject() + " ") + "has been " + sort.doing
                        + " for " + clock.since(first.since()).toSeconds() + " s"
                        + (first.failures() == 0
                                ? ""
                                : ", with " + first.failures() + (first.failures() == 1 ? " failure" : " failures"))
                        + ": " + first.cause()
                        + (causes > MOST_CAUSES ? " (one of " + causes + " such causes)" : ""),
                sort.remedy);
    }
}
