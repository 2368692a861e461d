package dev.watchkeeper.packaging.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.node.ObjectNode;

class CrdComparisonTest {
    private static ObjectNode crd(String versions) {
        return Yaml.read("{metadata: {name: a.b}, spec: {versions: [" + versions + "]}}", "test")
                .get(0);
    }

    private static String version(String name, String flags, String field) {
        return "{name: " + name + ", " + flags + ", schema: {openAPIV3Schema: {type: object, properties: {f: {" + field
                + "}}}}}";
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "type: string|type: string, description: new|",
                "type: string|type: integer|changes its type",
                "type: integer|type: number|",
                "type: integer|x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]|",
                "type: integer, minimum: 1, maximum: 5|type: integer, minimum: 0|",
                "type: integer, maximum: 5|type: integer, maximum: 4|maximum from 5 to 4",
                "type: string|type: string, minLength: 0|",
                "type: string|type: string, pattern: a|gets the pattern",
                "type: string, enum: [a]|type: string, enum: [b, a]|",
                "type: string, enum: [a, b]|type: string, enum: [a]|no longer allows",
                "type: string, nullable: true|type: string|loses its nullable",
                "type: string, default: a|type: string|loses its default",
                "type: object|type: object, properties: {g: {type: object, required: [h], default: {}}}|",
                "type: object, properties: {g: {type: string}}|type: object, properties: {g: {type: string}}, required: [g]|now requires g",
                "type: array, items: {type: object, properties: {g: {type: string}}}|type: array, items: {type: object}|f[*].g is removed",
                "type: object, properties: {g: {type: string}}|type: object, x-kubernetes-preserve-unknown-fields: true|",
                "type: object, x-kubernetes-preserve-unknown-fields: true|type: object|no longer keeps",
                "type: object, additionalProperties: {type: string}|type: object, additionalProperties: {type: string, maxLength: 3}|gets the maxLength",
                "type: array|type: array, x-kubernetes-list-type: set|list-type",
                "type: string, x-kubernetes-validations: [{rule: a}]|type: string, x-kubernetes-validations: [{rule: a, message: m}]|",
                "type: string|type: string, x-kubernetes-validations: [{rule: a}]|gets the rule",
                "type: string|type: string, not: {enum: [a]}|gets the not"
            })
    void aFieldMayOnlyGetLooser(String old, String now, String unsafe) {
        String flags = "served: true, storage: true";
        List<CrdChange> changes = CrdComparison.unsafe(crd(version("v1", flags, old)), crd(version("v1", flags, now)));
        assertThat(changes)
                .hasSize(unsafe == null ? 0 : 1)
                .allMatch(change -> change.toString().contains(unsafe));
    }

    @Test
    void aVersionGoesOnlyOnceItIsDeprecatedAndNotStoredAndComesOnlyWithAConversion() {
        String v2 = version("v2", "served: true, storage: true", "type: object");
        UnaryOperator<String> v1 = flags -> v2 + "," + version("v1", flags, "type: object");
        assertThat(CrdComparison.unsafe(crd(v1.apply("served: true")), crd(v2)))
                .singleElement()
                .asString()
                .contains("deprecated");
        ObjectNode deprecated = crd(v1.apply("served: true, deprecated: true"));
        assertThat(CrdComparison.unsafe(deprecated, crd(v2))).isEmpty();
        deprecated.withArray("/status/storedVersions").add("v1");
        assertThat(CrdComparison.unsafe(deprecated, crd(v2)))
                .singleElement()
                .asString()
                .contains("migrate");

        ObjectNode grown =
                crd(v2 + "," + version("v3", "served: true", "type: object, properties: {g: {type: string}}"));
        assertThat(CrdComparison.unsafe(crd(v2), grown))
                .singleElement()
                .asString()
                .contains("v3: f.g is dropped by a write through v2");
        grown.withObject("/spec/conversion").put("strategy", "Webhook");
        assertThat(CrdComparison.unsafe(crd(v2), grown)).isEmpty();
    }

    @Test
    void aBuildIsCheckedAgainstTheVersionBeforeIt(@TempDir Path directory) throws IOException {
        var shipped = new ShippedCrds(directory);
        Function<String, List<ObjectNode>> of =
                type -> List.of(crd(version("v1", "served: true, storage: true", "type: " + type))
                        .put("kind", "CustomResourceDefinition")
                        .put("apiVersion", "apiextensions.k8s.io/v1"));
        shipped.check("0.9.0", of.apply("boolean"));
        shipped.check("0.9.0", of.apply("string"));
        assertThatThrownBy(() -> shipped.check("0.10.0-SNAPSHOT", of.apply("integer")))
                .hasMessageContaining("since 0.9.0");
        Files.writeString(
                directory.resolve("0.10.0.accepted"), "\uFEFFa.b v1: f changes its type from string to integer\r\n");
        assertThat(shipped.check("0.10.0", of.apply("integer"))).contains("0.9.0");
    }
}
