package dev.watchkeeper.transport.internal.json;

import java.io.ByteArrayOutputStream;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.POJONode;

/** Writes trees and plain Java values as JSON, and hands each instance of another class to a codec. */
record TreeWriter(JsonGenerator out, boolean sorted, Function<Object, byte[]> classes) {
    static byte[] bytes(Object value, boolean sorted, Function<Object, byte[]> classes) {
        var bytes = new ByteArrayOutputStream(256);
        try (JsonGenerator out = TreeReader.FACTORY.createGenerator(ObjectWriteContext.empty(), bytes)) {
            new TreeWriter(out, sorted, classes).write(value);
        }
        return bytes.toByteArray();
    }

    void write(@Nullable Object value) {
        if (value == null) {
            out.writeNull();
        } else if (value instanceof JsonNode node) {
            node(node);
        } else if (value instanceof String text) {
            out.writeString(text);
        } else if (value instanceof Map<?, ?> map && map.keySet().stream().allMatch(String.class::isInstance)) {
            members(map.entrySet());
        } else if (value instanceof List<?> list) {
            elements(list);
        } else {
            node(TreeReader.read(classes.apply(value)));
        }
    }

    private void node(JsonNode node) {
        switch (node.getNodeType()) {
            case OBJECT ->
                members(
                        sorted
                                ? node.properties().stream()
                                        .sorted(Map.Entry.comparingByKey())
                                        .toList()
                                : node.properties());
            case ARRAY -> elements(node);
            case STRING -> out.writeString(node.stringValue());
            case NUMBER -> out.writeNumber(node.numberValue().toString());
            case BOOLEAN -> out.writeBoolean(node.booleanValue());
            case BINARY -> out.writeBinary(node.binaryValue());
            case POJO -> write(((POJONode) node).getPojo());
            case NULL, MISSING -> out.writeNull();
        }
    }

    private void members(Collection<? extends Map.Entry<?, ?>> members) {
        out.writeStartObject();
        for (Map.Entry<?, ?> member : members) {
            out.writeName((String) member.getKey());
            write(member.getValue());
        }
        out.writeEndObject();
    }

    private void elements(Iterable<?> elements) {
        out.writeStartArray();
        for (Object element : elements) {
            write(element);
        }
        out.writeEndArray();
    }
}
