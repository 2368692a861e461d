package dev.watchkeeper.cache.internal;

import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.LabelSelectorRequirement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** One term of a selector. */
record Requirement(String key, Operator operator, Set<String> values) {
    enum Operator {
        IN,
        NOT_IN,
        EXISTS,
        ABSENT,
        GREATER,
        LESS
    }

    private static final int MAX_LENGTH = 64 << 10;
    private static final String NAME = "[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?";
    private static final Pattern KEY = Pattern.compile("([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?" + NAME);
    private static final Pattern VALUE = Pattern.compile("(" + NAME + ")?");
    private static final Pattern NUMBER = Pattern.compile("-?\\d{1,18}");
    private static final Pattern TERM = Pattern.compile(
            "\\s*+(?:!\\s*+(?<absent>[^\\s,]++)|(?<key>[^\\s,=!<>()]++)\\s*+(?:(?<sign>==|!=|[=<>])\\s*+(?<value>[^\\s,]*+)|(?<word>in|notin)\\s*+\\((?<set>[^()]*+)\\))?)\\s*+(?<end>,|\\z)");

    Requirement {
        if (!KEY.matcher(key).matches()) {
            throw new IllegalArgumentException("'" + Text.line(key, 100) + "' is not a label name");
        }
        boolean numeric = operator == Operator.GREATER || operator == Operator.LESS;
        for (String value : values) {
            if (!(numeric ? NUMBER : VALUE).matcher(value).matches()) {
                throw new IllegalArgumentException(
                        "'" + Text.line(value, 100) + "' is not a " + (numeric ? "whole number" : "label value"));
            }
        }
    }

    static List<Requirement> parseAll(String text) {
        if (text.length() > MAX_LENGTH) {
            throw new IllegalArgumentException("it is longer than the limit of 64 KiB");
        }
        List<Requirement> terms = new ArrayList<>();
        Matcher term = TERM.matcher(text);
        for (int at = 0; !text.isBlank(); at = term.end()) {
            if (!term.region(at, text.length()).lookingAt()) {
                throw new IllegalArgumentException(
                        "expected a term such as a=b, a!=b, a in (b,c), a or !a at position " + (at + 1));
            }
            terms.add(of(term));
            if (term.group("end").isEmpty()) {
                break;
            }
        }
        return terms;
    }

    private static Requirement of(Matcher term) {
        String key = term.group("key");
        if (key == null) {
            return new Requirement(term.group("absent"), Operator.ABSENT, Set.of());
        }
        if (term.group("word") != null) {
            return new Requirement(
                    key,
                    term.group("word").equals("in") ? Operator.IN : Operator.NOT_IN,
                    Arrays.stream(term.group("set").split(",", -1))
                            .map(String::strip)
                            .collect(Collectors.toUnmodifiableSet()));
        }
        if (term.group("sign") == null) {
            return new Requirement(key, Operator.EXISTS, Set.of());
        }
        Operator operator = switch (term.group("sign")) {
            case "!=" -> Operator.NOT_IN;
            case ">" -> Operator.GREATER;
            case "<" -> Operator.LESS;
            default -> Operator.IN;
        };
        return new Requirement(key, operator, Set.of(term.group("value")));
    }

    static Requirement of(LabelSelectorRequirement expression) {
        Operator operator = switch (expression.getOperator()) {
            case "In" -> Operator.IN;
            case "NotIn" -> Operator.NOT_IN;
            case "Exists" -> Operator.EXISTS;
            case "DoesNotExist" -> Operator.ABSENT;
            default ->
                throw new IllegalArgumentException("'" + expression.getOperator() + "' is not a selector's operator");
        };
        return new Requirement(expression.getKey(), operator, Set.copyOf(expression.getValues()));
    }

    boolean matches(Map<String, String> labels) {
        String value = labels.get(key);
        if (value == null) {
            return operator == Operator.NOT_IN || operator == Operator.ABSENT;
        }
        return switch (operator) {
            case IN -> values.contains(value);
            case NOT_IN -> !values.contains(value);
            case EXISTS -> true;
            case ABSENT -> false;
            case GREATER -> NUMBER.matcher(value).matches() && Long.parseLong(value) > bound();
            case LESS -> NUMBER.matcher(value).matches() && Long.parseLong(value) < bound();
        };
    }

    private long bound() {
        return Long.parseLong(values.iterator().next());
    }

    @Override
    public String toString() {
        String joined = String.join(",", new TreeSet<>(values));
        return switch (operator) {
            case IN -> values.size() == 1 ? key + "=" + joined : key + " in (" + joined + ")";
            case NOT_IN -> values.size() == 1 ? key + "!=" + joined : key + " notin (" + joined + ")";
            case EXISTS -> key;
            case ABSENT -> "!" + key;
            case GREATER -> key + ">" + joined;
            case LESS -> key + "<" + joined;
        };
    }
}
