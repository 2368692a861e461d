package dev.watchkeeper.testkit.internal.schema;

import dev.watchkeeper.transport.internal.json.Json;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** Somewhere in an object. Changing it makes whatever it is inside. */
public interface Place {
    /** The change is given the missing node for nothing, and returns that to remove what is there. */
    Consumer<ObjectNode> changing(UnaryOperator<JsonNode> change);

    static Place root(String name) {
        return change -> object -> object.set(name, change.apply(object.has(name) ? object.get(name) : Json.object()));
    }

    /** The same place, which gets a value first if it has none. */
    default Place filledWith(JsonNode first) {
        return change -> changing(old -> change.apply(old.isEmpty() ? first.deepCopy() : old));
    }

    default Place member(String name) {
        return change -> changing(parent -> {
            JsonNode next = change.apply(parent.path(name));
            return next.isMissingNode() ? ((ObjectNode) parent).without(name) : ((ObjectNode) parent).set(name, next);
        });
    }

    default Place element(int index) {
        return change -> changing(old -> {
            ArrayNode list =
                    old instanceof ArrayNode present ? present : Json.object().arrayNode();
            while (list.size() <= index) {
                list.add(MissingNode.getInstance());
            }
            list.set(index, change.apply(list.get(index)));
            return list;
        });
    }

    default Edit edit(String field, JsonNode value, Edit.Sort sort, int rank, String unit, int variant) {
        return new Edit(field, value, sort, rank, unit, variant, this);
    }
}
