package dev.watchkeeper.parts.internal.status;

import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import io.fabric8.kubernetes.api.model.StatusCause;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * One way in which a CRD's schema departs from Kubernetes's conventions for conditions and {@code observedGeneration},
 * as a refusal of the server has shown it. Pure.
 *
 * @param name a field of the status, or of a condition
 * @param value the one that is refused, or the greatest length
 */
public record Misfit(Sort sort, String name, String value) {
    private static final String CONDITIONS = "conditions";
    private static final List<String> CONVENTIONAL = List.of(CONDITIONS, "observedGeneration");

    /** How an apply fails if the schema lacks a field, or gives it another type. */
    private static final Pattern UNTYPED = Pattern.compile(
            " \\.status(?:\\.(conditions|observedGeneration)(\\[[^]]*](?:\\.(\\w+))?)?)?: (?:field not declared in schema|expected )");

    private static final Pattern OF_A_CONDITION = Pattern.compile("status\\.conditions\\[\\d+]\\.(\\w+)");
    private static final Pattern REFUSED_VALUE =
            Pattern.compile("^(?:Unsupported value: \"([^\"]*)\"|Invalid value: \"()\":)");
    private static final Pattern LONGEST = Pattern.compile("^Too long: .* than (\\d{1,9})");

    /** In the order in which they are applied: a time is copied before its source is left out. */
    enum Sort {
        NO_STATUS,
        NO_FIELD,
        REQUIRED_TIME,
        NO_MEMBER,
        REFUSED_VALUE,
        TOO_LONG,
        REQUIRED
    }

    /** Empty if the refusal is about anything else, such as a field of the user's own. */
    public static List<Misfit> in(ApiException refusal) {
        return Stream.concat(
                        UNTYPED.matcher(Text.of(refusal)).results().map(Misfit::untyped),
                        refusal.causes().stream().flatMap(cause -> invalid(cause).stream()))
                .distinct()
                .toList();
    }

    private static Misfit untyped(MatchResult path) {
        if (path.group(1) == null) {
            return new Misfit(Sort.NO_STATUS, "status", "");
        }
        return path.group(2) == null
                ? new Misfit(Sort.NO_FIELD, path.group(1), "")
                : new Misfit(Sort.NO_MEMBER, requireNonNullElse(path.group(3), "type"), "");
    }

    private static Optional<Misfit> invalid(StatusCause cause) {
        Matcher member = OF_A_CONDITION.matcher(cause.getField());
        Matcher value = REFUSED_VALUE.matcher(cause.getMessage());
        Matcher longest = LONGEST.matcher(cause.getMessage());
        if (!member.matches()) {
            return Optional.empty();
        } else if (value.find()) {
            return Optional.of(new Misfit(Sort.REFUSED_VALUE, member.group(1), requireNonNullElse(value.group(1), "")));
        } else if (longest.find() && member.group(1).equals("message")) {
            return Optional.of(new Misfit(Sort.TOO_LONG, "message", longest.group(1)));
        }
        Sort required = isTime(member.group(1)) ? Sort.REQUIRED_TIME : Sort.REQUIRED;
        return Optional.of(new Misfit(required, member.group(1), ""))
                .filter(unused -> cause.getReason().equals("FieldValueRequired"));
    }

    /** Whether it is about what is inside a condition, as opposed to a field of the status. */
    public boolean isInsideConditions() {
        return sort != Sort.NO_STATUS && sort != Sort.NO_FIELD;
    }

    void fit(ObjectNode status) {
        if (!isInsideConditions()) {
            status.remove(sort == Sort.NO_STATUS ? CONVENTIONAL : List.of(name));
        } else if (status.get(CONDITIONS) instanceof ArrayNode conditions) {
            conditions.removeIf(each -> each instanceof ObjectNode condition && !fitCondition(condition));
        }
    }

    /** Says whether the condition can stay. */
    private boolean fitCondition(ObjectNode condition) {
        String text = condition.path(name).asString("");
        if (sort == Sort.REQUIRED || sort == Sort.REQUIRED_TIME) {
            if (sort == Sort.REQUIRED_TIME && condition.has("lastTransitionTime")) {
                condition.putIfAbsent(name, condition.get("lastTransitionTime"));
            }
            return condition.has(name);
        } else if (sort == Sort.TOO_LONG) {
            int longest = Integer.parseInt(value);
            if (text.length() > longest) {
                condition.put(name, longest > 3 ? Text.shorten(text, longest - 3) : "");
            }
            return true;
        }
        boolean removed = (sort == Sort.NO_MEMBER || text.equals(value)) && condition.remove(name) != null;
        return !(removed && isEssential());
    }

    static boolean isTime(String member) {
        return member.matches("last\\w+Time");
    }

    private boolean isEssential() {
        return name.equals("type") || name.equals("status");
    }

    /** To follow "its schema". */
    @Override
    public String toString() {
        String leftOut = isEssential() ? ", so that condition is left out" : ", so that is left out";
        return switch (sort) {
            case NO_STATUS -> "has no status, so conditions and observedGeneration are left out";
            case NO_FIELD -> "cannot hold status." + name + leftOut;
            case NO_MEMBER -> "cannot hold a condition's " + name + leftOut;
            case REFUSED_VALUE -> "refuses '" + value + "' as a condition's " + name + leftOut;
            case TOO_LONG ->
                "limits a condition's message to " + value + " characters, so a longer one loses its middle";
            case REQUIRED_TIME -> "requires a condition's " + name + ", which gets the transition time";
            case REQUIRED -> "requires a condition's " + name + ", so a condition without one is left out";
        };
    }
}
