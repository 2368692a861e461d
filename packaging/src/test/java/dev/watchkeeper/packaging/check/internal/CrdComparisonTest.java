package dev.watchkeeper.packaging.check.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.transport.internal.json.Json;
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
                "type: array|type: array, x-kubernetes-list-type: set|REFUSES f gets the x-kubernetes-list-type",
                "type: string, x-kubernetes-validations: [{rule: a}]|type: string, x-kubernetes-validations: [{rule: a, message: m}]|",
                "type: string, x-kubernetes-validations: [{rule: self == oldSelf}]|type: string, x-kubernetes-validations: [{rule: self == oldSelf, optionalOldSelf: true}]|UNJUDGED f gets optionalOldSelf",
                "type: object, x-kubernetes-preserve-unknown-fields: true|type: object, additionalProperties: true|LOSES f[*] no longer keeps",
                "type: object, additionalProperties: true|type: object, x-kubernetes-preserve-unknown-fields: true|",
                "type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}|type: array, items: {type: object}|LOSES f[*] no longer keeps",
                "type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], items: {}|type: array, items: {}|LOSES f becomes atomic",
                "type: array, x-kubernetes-list-type: set, items: {}|type: array, x-kubernetes-list-type: atomic, items: {}|LOSES f becomes atomic",
                "type: object, additionalProperties: {type: string}|type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic|LOSES f becomes atomic",
                "type: array, items: {type: object, additionalProperties: true}|type: array, items: {type: object, additionalProperties: true, x-kubernetes-map-type: atomic}|",
                "type: object, properties: {g: {type: string}}|type: string|LOSES f changes its type",
                "type: integer, minimum: 0, exclusiveMinimum: true|type: integer, minimum: 1|",
                "type: number, minimum: 0|type: number, minimum: 0, exclusiveMinimum: true|REFUSES f gets the exclusiveMinimum",
                "type: string, enum: [a]|type: string, enum: [a], minLength: 1|",
                "type: string|type: string, format: unheard-of|",
                "type: string, allOf: [{enum: [a]}]|type: string, enum: [a]|",
                "type: integer, default: 420|type: integer, default: 0644|",
                "type: string, format: duration, x-kubernetes-validations: [{rule: a}]|type: string, x-kubernetes-validations: [{rule: a}]|UNJUDGED f changes the type that validation rules see",
                "type: string, format: duration|type: string|",
                "type: object, oneOf: [{required: [a]}, {required: [b]}]|type: object, oneOf: [{required: [a]}, {required: [b]}], properties: {b: {default: x}}|UNJUDGED f.b is new",
                "type: object|type: object, properties: {g: {nullable: true, default: null}}, required: [g]|now requires g",
                "type: string|type: string, format: date-time|REFUSES f gets the format",
                "type: string|type: string, x-kubernetes-validations: [{rule: a}]|gets the rule",
                "type: string|type: string, not: {enum: [a]}|gets the not"
            })
    void aFieldMayOnlyGetLooser(String old, String now, String unsafe) {
        String flags = "served: true, storage: true";
        List<CrdChange> changes = CrdComparison.unsafe(crd(version("v1", flags, old)), crd(version("v1", flags, now)));
        assertThat(changes)
                .hasSize(unsafe == null ? 0 : 1)
                .allMatch(change -> (change.sort() + " " + change.what()).contains(unsafe));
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
    void aConversionIsNeededWhileObjectsAreStoredInAVersionThatIsNotServed() {
        ObjectNode now = crd(version("v1", "served: false", "type: object, properties: {g: {}}") + ","
                + version("v2", "served: true, storage: true", "type: object"));
        ObjectNode old = now.deepCopy();
        old.withObject("/spec/conversion").put("strategy", "Webhook");
        assertThat(CrdComparison.unsafe(old, now)).isEmpty();
        old.withArray("/status/storedVersions").add("v1").add("v2");
        assertThat(CrdComparison.unsafe(old, now))
                .extracting(CrdChange::dropped)
                .contains("f.g");
    }

    @Test
    void aNewScaleLimitsItsField() {
        String flags = "served: true, storage: true";
        CrdChange change = CrdComparison.unsafe(
                        crd(version("v1", flags, "type: integer")),
                        crd(version("v1", flags + ", subresources: {scale: {specReplicasPath: .f}}", "type: integer")))
                .get(0);
        assertThat(change.concerns())
                .accepts(Json.object().put("f", -1))
                .rejects(Json.object().put("f", 1));
    }

    @Test
    void theNameAndTheSelectableFieldsCountAndAStatusThatIsNewDoesNot() {
        UnaryOperator<String> v1 = rest -> "{name: v1, served: true, storage: true, " + rest + "}";
        ObjectNode old = crd(v1.apply("selectableFields: [{jsonPath: .f}], schema: {openAPIV3Schema: {type: object}}"));
        ObjectNode now = crd(
                v1.apply(
                        "subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {"
                                + "status: {type: object}, metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}}}}"));
        assertThat(CrdChange.report(CrdComparison.unsafe(old, now)))
                .containsExactly(
                        "Refuses what is valid today:",
                        "  a.b v1: .f leaves the selectableFields, so lists and watches that select by it are refused",
                        "  a.b v1: metadata.name changes its maxLength from 253 to 20");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '#',
            quoteCharacter = '`',
            value = {
                "true # !has(self.added) || self.added.startsWith('a')",
                "true # self.mode == 'a' || !has(self.added)",
                "true # !has(self.mode) || self.mode != 'c' || has(self.added)",
                "true # self.?added.orValue('') != 'x'",
                "true # has(self.added) ? self.size > 1 : true",
                "true # !has(self.list) || self.list.all(e, !has(e.added))",
                "true # has(self.added) == has(oldSelf.added)",
                "true # self.size   <   10 || has(self.mode)",
                "true # !self.defaulted",
                "false # has(self.added)",
                "false # self.mode != 'c'",
                "false # self.defaulted",
                "false # self.size < 9",
                "false # self.list.all(e, !has(e.added))",
                "false # !has(self.list) || self.list.all(e, has(e.flag)) || self.list.all(e, !has(e.flag))",
                "false # self.size == oldSelf.size",
                "false # {'a': true}['a'] || !has(self.added)"
            })
    void aRuleIsSafeIfItHoldsForAllThatWasValid(boolean safe, String rule) {
        Function<String, ObjectNode> schema =
                added -> Yaml.read("""
                {type: object, required: [size], x-kubernetes-validations: [{rule: self.size < 10}], properties: {
                  size: {type: integer}, %1$s
                  mode: {type: string, enum: [a, b]},
                  list: {type: array, items: {type: object, properties: {%1$s flag: {type: boolean}}}}}}""".formatted(added), "test").get(0);
        assertThat(RuleProof.holds(
                        new CelRule(rule, false),
                        schema.apply(""),
                        schema.apply("added: {type: string}, defaulted: {type: boolean, default: false},")))
                .isEqualTo(safe);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ' ',
            value = {
                "true ^(http|https|socks5)://.+$ ^http(s)?://.+$",
                "true ^(?:a|b[0-9]+|c)$ ^(b[0-9]+|a)$",
                "false ^https://.+$ ^https?://.+$",
                "false ^(a|b)$ ^a|b$",
                "false ^(a|b)+$ ^(a|b|c)+$",
                "false ^[a|b]$ ^a$",
                "false (?i)a|b a"
            })
    void aPatternIsSafeIfItOnlyGainsAlternatives(boolean safe, String now, String old) {
        assertThat(Patterns.includes(now, old)).isEqualTo(safe);
    }

    @Test
    void aSchemaIsWidenedToKeepWhatIsStoredOrRefusedIfItCannotBe() {
        Function<String, ObjectNode> of = field -> crd(version("v1", "served: true, storage: true", field));
        ObjectNode live =
                of.apply("type: array, items: {type: object, required: [g], properties: {g: {type: string}}}");
        ObjectNode wanted = of.apply("type: array, items: {type: object, properties: {h: {type: string}}}");
        assertThat(SchemaWidening.addTo(wanted, live)).containsExactly("f[*].g of v1");
        assertThat(wanted)
                .isEqualTo(of.apply(
                        "type: array, items: {type: object, properties: {g: {type: string}, h: {type: string}}}"));
        assertThatThrownBy(() -> SchemaWidening.addTo(of.apply("type: string"), live))
                .hasMessageContaining("changes its type");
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
