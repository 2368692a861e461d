package dev.watchkeeper.controller;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Status conditions by Kubernetes' conventions. */
public final class Conditions {
    private static final Pattern REASON = Pattern.compile("[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?");

    /** The standard schema allows 32,768. */
    private static final int LONGEST_MESSAGE = 32_000;

    /** A condition's status. */
    public enum Value {
        TRUE,
        FALSE,
        UNKNOWN
    }

    private Conditions() {}

    static String checkedReason(String reason) {
        if (reason.length() > 1024 || !REASON.matcher(reason).matches()) {
            throw new IllegalArgumentException(
                    "a reason is one word in CamelCase, such as WaitingForPods, not '" + Text.line(reason, 100) + "'");
        }
        return reason;
    }

    /**
     * A copy of {@code conditions} with one set. It records the object's generation as observed, and keeps the
     * transition time while the status stays, so that an unchanged condition causes no write. A message that is too
     * long for the standard schema loses its middle, and null counts as empty.
     */
    public static List<Condition> set(
            HasMetadata object,
            @Nullable List<Condition> conditions,
            String type,
            boolean status,
            String reason,
            @Nullable String message) {
        return set(object, conditions, type, status ? Value.TRUE : Value.FALSE, reason, message);
    }

    /** The same for a status that may be {@code Unknown}. */
    public static List<Condition> set(
            HasMetadata object,
            @Nullable List<Condition> conditions,
            String type,
            Value status,
            String reason,
            @Nullable String message) {
        String value = status == Value.TRUE ? "True" : status == Value.FALSE ? "False" : "Unknown";
        String since = find(conditions, type)
                .filter(old -> value.equals(old.getStatus()))
                .map(Condition::getLastTransitionTime)
                .orElseGet(
                        () -> Clock.SYSTEM.now().truncatedTo(ChronoUnit.SECONDS).toString());
        var condition = new Condition(
                since,
                fit(requireNonNullElse(message, "")),
                object.getMetadata().getGeneration(),
                reason,
                value,
                type);
        List<Condition> result = new ArrayList<>(requireNonNullElse(conditions, List.of()));
        if (find(result, type).isEmpty()) {
            result.add(condition);
        }
        result.replaceAll(each -> type.equals(each.getType()) ? condition : each);
        return result;
    }

    /** Built-in kinds count the limit in bytes. Half a surrogate pair would be stored as another character. */
    private static String fit(String message) {
        String text = new String(message.getBytes(UTF_8), UTF_8);
        for (int length = LONGEST_MESSAGE; text.getBytes(UTF_8).length > LONGEST_MESSAGE + 3; length /= 2) {
            text = Text.shorten(text, length);
        }
        return text;
    }

    /** The condition of a type, whatever its status and generation. */
    public static Optional<Condition> find(@Nullable List<Condition> conditions, String type) {
        return Stream.ofNullable(conditions)
                .flatMap(List::stream)
                .filter(condition -> type.equals(condition.getType()))
                .findFirst();
    }

    /** Whether a condition is true, and was judged on the object's present generation. */
    public static boolean isTrue(HasMetadata object, @Nullable List<Condition> conditions, String type) {
        return find(conditions, type)
                .filter(condition -> "True".equals(condition.getStatus())
                        && (condition.getObservedGeneration() == null
                                || isObserved(object, condition.getObservedGeneration())))
                .isPresent();
    }

    /** Whether an {@code observedGeneration} has caught up with the object's spec. */
    public static boolean isObserved(HasMetadata object, @Nullable Long observedGeneration) {
        return observedGeneration != null
                && observedGeneration >= requireNonNullElse(object.getMetadata().getGeneration(), 0L);
    }
}
