package dev.watchkeeper.webhook;

import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.core.JsonPointer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Converts between two versions of a custom resource: each field goes to the field of the same name, unless it is
 * {@linkplain #rename renamed}. Immutable.
 *
 * <pre>{@code
 * var fields = FieldMapping.between(Widget.class, WidgetV2.class).rename("spec.message", "spec.text");
 * webhooks.convert(Widget.class, WidgetV2.class, fields::up).convert(WidgetV2.class, Widget.class, fields::down);
 * }</pre>
 */
public final class FieldMapping<A extends HasMetadata, B extends HasMetadata> {
    private static final String EACH = "[*]";

    private record Rename(List<String> older, List<String> newer) {}

    private final Kind<A> older;
    private final Kind<B> newer;
    private final List<Rename> renames;

    private FieldMapping(Kind<A> older, Kind<B> newer, List<Rename> renames) {
        this.older = older;
        this.newer = newer;
        this.renames = renames;
    }

    /** With no field renamed yet. */
    public static <A extends HasMetadata, B extends HasMetadata> FieldMapping<A, B> between(
            Class<A> older, Class<B> newer) {
        return new FieldMapping<>(Kind.of(older), Kind.of(newer), List.of());
    }

    /**
     * Moves a field, with all that is in it. Renames apply in order, so a later one uses the names that earlier ones
     * gave.
     *
     * @param from its path in the older version, such as {@code spec.size} or {@code spec.ports[*].number}
     * @param to its path in the newer one, which must lead through the same lists
     */
    public FieldMapping<A, B> rename(String from, String to) {
        var rename = new Rename(steps(from), steps(to));
        if (!rename.older
                .subList(0, rename.older.lastIndexOf(EACH) + 1)
                .equals(rename.newer.subList(0, rename.newer.lastIndexOf(EACH) + 1))) {
            throw new IllegalArgumentException(
                    from + " and " + to + " lead through different lists; rename the list first");
        }
        return new FieldMapping<>(
                older, newer, Stream.concat(renames.stream(), Stream.of(rename)).toList());
    }

    private static List<String> steps(String path) {
        if (!path.matches("(?!metadata\\b)([\\w$-]+(\\[\\*])?\\.)*[\\w$-]+")) {
            throw new IllegalArgumentException(
                    "'" + path + "' is not a field outside the metadata, such as spec.size or spec.ports[*].number");
        }
        return List.of(path.replace(EACH, "." + EACH).split("\\.", -1));
    }

    /** A new object of the newer version. */
    public B up(A object) {
        JsonNode tree = Json.treeOf(object);
        renames.forEach(rename -> move(tree, rename.older, rename.newer));
        return as(newer, tree);
    }

    /** A new object of the older version. */
    public A down(B object) {
        JsonNode tree = Json.treeOf(object);
        for (int i = renames.size() - 1; i >= 0; i--) {
            move(tree, renames.get(i).newer, renames.get(i).older);
        }
        return as(older, tree);
    }

    private static void move(JsonNode node, List<String> from, List<String> to) {
        int list = from.indexOf(EACH);
        if (list >= 0) {
            node.at(pointer(from, list))
                    .forEach(element ->
                            move(element, from.subList(list + 1, from.size()), to.subList(list + 1, to.size())));
        } else if (node.at(pointer(from, from.size() - 1)) instanceof ObjectNode parent
                && parent.hasNonNull(from.get(from.size() - 1))) {
            JsonNode value = parent.remove(from.get(from.size() - 1));
            node.withObject(pointer(to, to.size() - 1), JsonNode.OverwriteMode.ALL, false)
                    .set(to.get(to.size() - 1), value);
        }
    }

    private static JsonPointer pointer(List<String> steps, int length) {
        return JsonPointer.compile(
                steps.stream().limit(length).map(step -> "/" + step).collect(Collectors.joining()));
    }

    private static <T extends HasMetadata> T as(Kind<T> kind, JsonNode tree) {
        return Codec.decodeWhatFits(
                JsonCodec.standard(), kind, Json.bytes(((ObjectNode) tree).put("apiVersion", kind.apiVersion())));
    }
}
