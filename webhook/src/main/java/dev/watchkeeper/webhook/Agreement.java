package dev.watchkeeper.webhook;

import static java.util.Objects.requireNonNullElseGet;

import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Holds a restored object to what its client has sent. Suppose that {@code {amount: 2, unit: Gi}} became {@code 2048
 * Mi}, and the client has made that 4096. The kept unit would then make it 4096 Gi, so it has to give way. Pure.
 */
final class Agreement {
    /** Bounds the conversions that one object may take. */
    private static final int MOST_TRIES = 100;

    private final UnaryOperator<ObjectNode> wayBack;
    private final ObjectNode sent;
    private final ObjectNode converted;
    private @Nullable ObjectNode plain;
    private int tries;

    /** {@code converted} is what the function has made of {@code sent}, before anything was restored. */
    Agreement(ObjectNode sent, ObjectNode converted, UnaryOperator<ObjectNode> wayBack) {
        this.wayBack = wayBack;
        this.sent = Difference.content(sent);
        this.converted = converted;
    }

    /** Undoes each restored value that overrides a converted one against the client. Says whether all then agrees. */
    boolean reach(ObjectNode restored) {
        return giveWay(restored, restored, converted, disagreements(restored)) == 0;
    }

    private int giveWay(ObjectNode whole, JsonNode restored, JsonNode given, int before) {
        int left = before;
        if (restored instanceof ObjectNode members) {
            for (Map.Entry<String, JsonNode> member : given.properties()) {
                JsonNode kept = members.path(member.getKey());
                if (left == 0 || kept.equals(member.getValue())) {
                    continue;
                }
                if (kept.isContainer()) {
                    left = giveWay(whole, kept, member.getValue(), left);
                } else if (tries++ < MOST_TRIES) {
                    members.set(member.getKey(), member.getValue());
                    int without = disagreements(whole);
                    if (without >= left) {
                        members.set(member.getKey(), kept).removeIf(JsonNode::isMissingNode);
                    }
                    left = Math.min(left, without);
                }
            }
        } else if (given.isArray() && restored.size() == given.size()) {
            for (int i = 0; i < given.size(); i++) {
                left = giveWay(whole, restored.get(i), given.get(i), left);
            }
        }
        return left;
    }

    private int disagreements(ObjectNode restored) {
        ObjectNode returned = Difference.content(wayBack.apply(restored));
        if (returned.equals(sent)) {
            return 0;
        }
        plain = requireNonNullElseGet(plain, () -> Difference.content(wayBack.apply(converted)));
        return count(returned, sent, plain, MissingNode.getInstance(), false);
    }

    /** A value that the client has left as it was in {@code old} may follow from one that it has changed. */
    static boolean undoesAnEdit(ObjectNode returned, ObjectNode sent, ObjectNode plain, JsonNode old) {
        return count(
                        Difference.content(returned),
                        Difference.content(sent),
                        Difference.content(plain),
                        old,
                        old.isObject())
                > 0;
    }

    /** A value may come back as it was sent, or as the functions return it when nothing is restored. */
    private static int count(JsonNode returned, JsonNode sent, JsonNode plain, JsonNode old, boolean onlyEdits) {
        if ((onlyEdits && isSame(sent, old)) || isSame(returned, sent) || isSame(returned, plain)) {
            return 0;
        }
        if (returned.isObject()) {
            return Stream.of(returned, sent, plain)
                    .flatMap(each -> each.propertyNames().stream())
                    .distinct()
                    .mapToInt(name ->
                            count(returned.path(name), sent.path(name), plain.path(name), old.path(name), onlyEdits))
                    .sum();
        }
        return returned.isArray() && returned.size() == sent.size()
                ? IntStream.range(0, sent.size())
                        .map(i -> count(
                                returned.get(i),
                                sent.path(i),
                                plain.path(i),
                                old.path(i),
                                onlyEdits && old.size() == sent.size()))
                        .sum()
                : 1;
    }

    private static boolean isSame(JsonNode one, JsonNode other) {
        return Difference.areEqual(one, other) || (isAbsent(one) && isAbsent(other));
    }

    private static boolean isAbsent(JsonNode value) {
        return value.isNull() || value.isMissingNode();
    }
}
