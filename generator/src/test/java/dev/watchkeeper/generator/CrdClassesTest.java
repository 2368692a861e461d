package dev.watchkeeper.generator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.apache.commons.io.file.PathUtils;
import org.apache.commons.io.filefilter.FileFilterUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

class CrdClassesTest {
    private static final String OBJECT = """
            apiVersion: example.com/v1
            kind: thing
            metadata: {name: a}
            data: {size: 1}
            spec:
              xForwarded: a
              URL: b
              foo-bar: c
              fooBar: d
              com: e
              3d: true
              string: {text: f}
              object: {any: [1]}
              other: {text: g, more: h}
              type: {type: a}
              operator: "!="
              mode: On.Demand
              modes: {i: [x]}
              ratio: 0.5
              count: 4294967295
              since: "2027-01-01T00:00:00.123456789+01:00"
              empty: {}
              anything: [j]
              port: 80
              storage: 1Gi
              users: [{name: k, value: l}]
            """;

    private static void generate(Path output) throws IOException {
        CrdClasses.main(new String[] {"src/test/resources/awkward", output.toString(), "made"});
    }

    @Test
    void awkwardFieldsCompileAndKeepTheirValues(@TempDir Path output) throws Exception {
        generate(output);
        Stream<String> sources = PathUtils.walk(
                        output, FileFilterUtils.suffixFileFilter(".java"), Integer.MAX_VALUE, false)
                .map(Path::toString);
        var errors = new ByteArrayOutputStream();
        ToolProvider.getSystemJavaCompiler()
                .run(
                        null,
                        errors,
                        errors,
                        Stream.concat(Stream.of("-proc:none", "-cp", System.getProperty("java.class.path")), sources)
                                .toArray(String[]::new));
        assertThat(errors.toString(UTF_8)).isEmpty();

        JsonNode object = Json.tree(Json.bytes(Yaml.read(OBJECT, "the object").get(0)));
        try (var classes = new URLClassLoader(new URL[] {output.toUri().toURL()})) {
            JsonCodec codec = JsonCodec.standard();
            assertThat(Json.sortedBytes(
                            codec.tree(codec.decode(Json.bytes(object), classes.loadClass("made.v1.Thing")))))
                    .asString(UTF_8)
                    .isEqualTo(new String(Json.sortedBytes(object), UTF_8));
        }
    }

    @Test
    void kubernetessTypesAreFabric8sOwnAndLookAlikesAreNot(@TempDir Path output) throws IOException {
        generate(output);
        assertThat(output.resolve("made/v1/ThingSpec.java"))
                .content()
                .contains(
                        "model.Quantity storage",
                        "model.IntOrString port",
                        "model.ResourceRequirements resources",
                        "model.Toleration> tolerations",
                        "model.SecretKeySelector passwordSecret",
                        "thingspec.Users> users")
                .doesNotContain("jackson.databind");
        assertThat(output.resolve("made/v1/ThingStatus.java")).content().contains("model.Condition> conditions");
    }

    @Test
    void aDirectoryWithOtherFilesIsNotEmptied(@TempDir Path output) throws IOException {
        Files.writeString(output.resolve("Mine.java"), "");
        assertThatThrownBy(() -> generate(output)).hasMessageContaining("has not made");
        assertThat(output.resolve("Mine.java")).exists();
    }
}
