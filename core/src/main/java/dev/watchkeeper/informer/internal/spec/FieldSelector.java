package dev.watchkeeper.informer.internal.spec;

import dev.watchkeeper.runtime.internal.Text;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A field selector. The server applies it to lists and watches; {@link #matches} applies it to our own writes. */
public record FieldSelector(String text) {
    private static final Pattern TERM = Pattern.compile("([\\w./-]+)(==|!=|=)(.*)");
    private static final Pattern COMMA = Pattern.compile("(?<!\\\\),");

    public FieldSelector {
        if (!text.isEmpty() && !COMMA.splitAsStream(text).allMatch(TERM.asMatchPredicate())) {
            throw new IllegalArgumentException("bad field selector '" + Text.line(text, 200)
                    + "': expected terms such as spec.nodeName=a or status.phase!=Failed");
        }
    }

    /** An object's name and namespace never change, so a selector on those alone cannot be left. */
    boolean canBeLeft() {
        return terms().anyMatch(term -> !term.group(1).startsWith("metadata.name"));
    }

    /** The terms on the name, which a role limited to {@code resourceNames} requires of every list. */
    public String onName() {
        return terms().filter(term -> term.group(1).equals("metadata.name"))
                .map(MatchResult::group)
                .collect(Collectors.joining(","));
    }

    /** The one name that it selects; empty if it selects any. */
    public String onlyName() {
        return terms().filter(term ->
                        term.group(1).equals("metadata.name") && !term.group(2).equals("!="))
                .map(term -> term.group(3).replaceAll("\\\\(.)", "$1"))
                .findFirst()
                .orElse("");
    }

    public Stream<String> fields() {
        return terms().map(term -> term.group(1));
    }

    public boolean matches(Supplier<JsonNode> object) {
        if (text.isEmpty()) {
            return true;
        }
        JsonNode tree = object.get();
        return terms().allMatch(term -> {
            String wanted = term.group(3).replaceAll("\\\\(.)", "$1");
            String found = tree.at("/" + term.group(1).replace('.', '/')).asString("");
            boolean unset = found.isEmpty() && (wanted.equals("false") || wanted.equals("0"));
            return (found.equals(wanted) || unset) != term.group(2).equals("!=");
        });
    }

    private Stream<Matcher> terms() {
        return COMMA.splitAsStream(text).map(TERM::matcher).filter(Matcher::matches);
    }
}
