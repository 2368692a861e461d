package dev.watchkeeper.testkit.internal.search;

import dev.watchkeeper.testkit.internal.schema.Edit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** How far each field of one owner has been judged. A field with fields of its own is judged when all those are. */
final class Ledger {
    private static final int MOST_NAMED = 12;

    private final Set<String> fields;
    private final Set<String> leaves;
    private final Set<String> checked = new HashSet<>();
    private final Set<String> effectKnown = new HashSet<>();

    /** Those that need no check, or can have none. */
    private final Set<String> excused = new HashSet<>();

    private final Set<String> refused = new HashSet<>();
    private final Set<String> notEditable = new LinkedHashSet<>();

    /** By what a user can do about them. */
    private final Map<String, Set<String>> undecided = new LinkedHashMap<>();

    /** {@code leaves} are those that this search is to judge. */
    Ledger(Set<String> fields, Set<String> leaves) {
        this.fields = fields;
        this.leaves = leaves;
    }

    boolean has(String leaf) {
        return leaves.contains(leaf);
    }

    /** Its edit, its undoing and the deletion have been compared. */
    void checked(Edit edit) {
        checked.add(edit.field());
    }

    /** It has an effect, or is meant to have none, or has been reported for having none. */
    void effectKnown(String field) {
        effectKnown.add(field);
    }

    /** It has been reported, or need only be survived. */
    void settled(Edit edit) {
        checked(edit);
        effectKnown(edit.field());
    }

    /** It has no value that is worth trying but those that are refused. */
    void refused(Edit edit) {
        refused.add(edit.field());
        excused(edit.field());
    }

    void excused(String field) {
        excused.add(field);
    }

    void notEditable(String field) {
        notEditable.add(field);
    }

    /** {@code why} has a place for the fields' names. */
    void undecided(String field, String why) {
        undecided.computeIfAbsent(why, unused -> new LinkedHashSet<>()).add(field);
    }

    boolean needsEffect(String field) {
        return has(field) && !effectKnown.contains(field);
    }

    private boolean isCovered(String leaf) {
        return checked.contains(leaf) && effectKnown.contains(leaf);
    }

    boolean isJudged(String leaf) {
        return isCovered(leaf) || excused.contains(leaf);
    }

    int leaves() {
        return leaves.size();
    }

    int judgedLeaves() {
        return (int) leaves.stream().filter(this::isJudged).count();
    }

    List<String> covered() {
        Set<String> open = outersOf(leaves.stream().filter(leaf -> !isJudged(leaf)));
        Set<String> touched = outersOf(leaves.stream().filter(this::isCovered));
        return fields.stream()
                .filter(field -> touched.contains(field) && !open.contains(field))
                .sorted()
                .toList();
    }

    /** Those that the search has not got to. */
    List<String> unreached() {
        return outermost(leaves.stream()
                .filter(leaf -> !isJudged(leaf) && undecided.values().stream().noneMatch(some -> some.contains(leaf)))
                .collect(Collectors.toSet()));
    }

    List<String> undecided() {
        List<String> lines = new ArrayList<>();
        undecided.forEach((why, some) -> {
            Set<String> open =
                    some.stream().filter(leaf -> has(leaf) && !isJudged(leaf)).collect(Collectors.toSet());
            if (!open.isEmpty()) {
                lines.add(why.replace("{}", list(outermost(open))));
            }
        });
        return lines;
    }

    /** What a pass has not shown. */
    List<String> gaps() {
        List<String> gaps = new ArrayList<>();
        Set<String> never =
                refused.stream().filter(leaf -> has(leaf) && !isCovered(leaf)).collect(Collectors.toSet());
        if (!never.isEmpty()) {
            gaps.add(list(outermost(never)) + ", of which every value is refused");
        }
        if (!notEditable.isEmpty()) {
            gaps.add("edits of " + list(outermost(notEditable)) + ", which are refused");
        }
        return gaps;
    }

    /** Some leaves, with a field in place of its own where all of those are among them. */
    List<String> outermost(Set<String> some) {
        Set<String> mixed = outersOf(leaves.stream().filter(leaf -> !some.contains(leaf) && !excused.contains(leaf)));
        return leaves.stream()
                .filter(some::contains)
                .map(leaf -> pathTo(leaf).stream()
                        .filter(field -> fields.contains(field) && !mixed.contains(field))
                        .findFirst()
                        .orElse(leaf))
                .distinct()
                .toList();
    }

    private static Set<String> outersOf(Stream<String> some) {
        return some.flatMap(leaf -> pathTo(leaf).stream()).collect(Collectors.toSet());
    }

    /** The fields that a leaf is inside, the outermost first, and then itself. */
    private static List<String> pathTo(String leaf) {
        return IntStream.rangeClosed(1, leaf.length())
                .filter(end -> end == leaf.length() || ".[".indexOf(leaf.charAt(end)) >= 0)
                .mapToObj(end -> leaf.substring(0, end))
                .toList();
    }

    static String list(List<String> names) {
        return String.join(", ", names.subList(0, Math.min(MOST_NAMED, names.size())))
                + (names.size() > MOST_NAMED ? " and " + (names.size() - MOST_NAMED) + " more" : "");
    }
}
