package dev.watchkeeper.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.watchkeeper.transport.internal.json.Fabric8;
import dev.watchkeeper.transport.internal.json.ForeignAnnotations;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.JsonCodec;
import io.fabric8.kubernetes.api.model.GenericKubernetesResourceList;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.KubernetesResource;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** A class means the same JSON to us as to whichever fabric8 is on the class path. */
class ModelsTest {
    private static final KubernetesSerialization FABRIC8 = new KubernetesSerialization();
    private static final JsonCodec OURS = JsonCodec.standard();

    public enum Mode {
        STANDBY;

        @Override
        public String toString() {
            return "Stand-by mode";
        }
    }

    public static class Spec {
        private final List<String> databases = new ArrayList<>();
        private String xForwarded;
        public Mode mode;
        public Map<Mode, Integer> byMode;
        public Duration timeout;
        public Instant since;
        public java.util.Date day;
        public java.time.Month month;
        public java.util.Locale locale;
        public java.math.BigDecimal share;

        public List<String> getDatabases() {
            return databases;
        }

        public String getXForwarded() {
            return xForwarded;
        }

        public void setXForwarded(String value) {
            xForwarded = value;
        }
    }

    private static void assertSame(Object value) throws Exception {
        byte[] theirs = FABRIC8.asJson(value).getBytes(UTF_8);
        assertThat(Json.text(OURS.tree(value)))
                .as("writing %s", value.getClass())
                .isEqualTo(Json.text(Json.tree(theirs)));
        assertThat(FABRIC8.asJson(OURS.decode(theirs, value.getClass())))
                .as("reading %s", value.getClass())
                .isEqualTo(FABRIC8.asJson(FABRIC8.unmarshal(new ByteArrayInputStream(theirs), value.getClass())));
    }

    @Test
    @SuppressWarnings("JavaUtilDate")
    void aUsersClassIsWrittenAndReadAsFabric8Does() throws Exception {
        var spec = new Spec();
        spec.getDatabases().add("orders");
        spec.setXForwarded("yes");
        spec.mode = Mode.STANDBY;
        spec.byMode = Map.of(Mode.STANDBY, 1);
        spec.timeout = Duration.ofSeconds(5);
        spec.since = Instant.EPOCH;
        spec.day = new java.util.Date(0);
        spec.month = java.time.Month.MAY;
        spec.locale = java.util.Locale.UK;
        spec.share = new java.math.BigDecimal("0.50");

        assertSame(spec);
    }

    @Test
    void aClientsSerializationKeepsTheBorrowedSettingsAndShowsWhatItReads() {
        var borrowed = new KubernetesSerialization();
        borrowed.registerKubernetesResource("example.com/v1", "Alias", Widget.class);
        List<Object> seen = new ArrayList<>();
        KubernetesSerialization ours =
                JsonCodec.of(Optional.of(borrowed)).observedBy(seen::add).serialization();
        String yaml = "apiVersion: example.com/v1\nkind: Alias\n";

        assertThat(List.<Object>of(
                        ours.unmarshal(yaml),
                        ours.unmarshal(yaml, KubernetesResource.class),
                        ours.unmarshal(new ByteArrayInputStream(yaml.getBytes(UTF_8))),
                        ours.unmarshal(new ByteArrayInputStream(yaml.getBytes(UTF_8)), KubernetesResource.class),
                        ours.convertValue(
                                Map.of("apiVersion", "example.com/v1", "kind", "Alias"), KubernetesResource.class)))
                .hasOnlyElementsOfType(Widget.class)
                .isEqualTo(seen);
        assertThatThrownBy(() -> ours.unmarshal("{]", Widget.class))
                .isExactlyInstanceOf(catchThrowable(() -> borrowed.unmarshal("{]", Widget.class))
                        .getClass());
        assertThat(ours.unmarshal("{\"kind\": \"AList\", \"items\": [null]}", GenericKubernetesResourceList.class)
                        .getItems())
                .containsOnlyNulls();
        // These need no settings, or end in another method.
        assertThat(Stream.of(ours.getClass().getMethods())
                        .filter(method -> method.getDeclaringClass() == KubernetesSerialization.class)
                        .map(Method::getName))
                .containsOnly("unmarshal", "constructParametricType", "convertToJson");
    }

    @Test
    @SuppressWarnings("JavaUtilDate")
    void whatTheFirstReleaseWroteIsRead() throws Exception {
        Spec spec = OURS.decode("""
                {"byMode":{"Stand-by mode":1},"databases":["orders"],"day":"1970-01-01T00:00:00.000Z","mode":"Stand-by mode",
                 "month":5,"since":"1970-01-01T00:00:00Z","timeout":"PT5S","xForwarded":"yes","later":1}""".getBytes(UTF_8), Spec.class);

        assertThat(spec.mode).isEqualTo(Mode.STANDBY);
        assertThat(spec.byMode).containsEntry(Mode.STANDBY, 1);
        assertThat(spec.getXForwarded()).isEqualTo("yes");
        assertThat(spec.getDatabases()).containsExactly("orders");
        assertThat(spec.day.getTime()).isZero();
        assertThat(spec.month).isEqualTo(java.time.Month.MAY);
    }

    @Test
    void theFabric8ThatIsLoadedIsTheOneThatTheBuildAskedFor() {
        assertThat(modelJar()).endsWith("-" + System.getProperty("fabric8.version") + ".jar");
    }

    private static String modelJar() {
        return HasMetadata.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .getPath();
    }

    /** Strimzi's classes are made for Jackson 2, so they are there only beside fabric8 7. */
    static Stream<String> jars() {
        boolean seven = modelJar().contains("-core-7.");
        return Stream.concat(
                Stream.of("kubernetes-model-", "certmanager-model", "openshift-model-monitoring"),
                seven ? Stream.of("api-0") : Stream.empty());
    }

    @ParameterizedTest
    @MethodSource("jars")
    void everyPublishedKindIsWrittenAndReadAsFabric8Does(String jar) throws Exception {
        int compared = 0;
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            if (Path.of(entry).getFileName().toString().startsWith(jar)) {
                for (Class<?> kind : kindsIn(entry)) {
                    assertSame(filled(kind, 0));
                    assertThat(ForeignAnnotations.in(kind)).isEmpty();
                    compared++;
                }
            }
        }
        assertThat(compared).isGreaterThan(4);
    }

    private static List<Class<?>> kindsIn(String jar) throws Exception {
        List<Class<?>> kinds = new ArrayList<>();
        try (var file = new JarFile(jar)) {
            for (String name :
                    file.stream().map(java.util.zip.ZipEntry::getName).toList()) {
                if (name.matches("io/.*\\.class") && !name.matches(".*(Builder|Fluent|\\$).*")) {
                    Class<?> type = Class.forName(
                            name.replace('/', '.').replaceFirst("\\.class$", ""),
                            false,
                            ModelsTest.class.getClassLoader());
                    if (HasMetadata.class.isAssignableFrom(type) && !Modifier.isAbstract(type.getModifiers())) {
                        kinds.add(type);
                    }
                }
            }
        }
        return kinds;
    }

    /** A value with something in every property that has a setter; null for what cannot be made up. */
    private static Object filled(Type wanted, int depth) throws ReflectiveOperationException {
        if (wanted instanceof ParameterizedType generic) {
            Type[] arguments = generic.getActualTypeArguments();
            Object element = filled(arguments[arguments.length - 1], depth);
            return element == null
                    ? null
                    : generic.getRawType() == List.class
                            ? new ArrayList<>(List.of(element))
                            : generic.getRawType() == Map.class && arguments[0] == String.class
                                    ? new HashMap<>(Map.of("key", element))
                                    : null;
        }
        if (!(wanted instanceof Class<?> type)) {
            return null;
        }
        for (Object scalar : List.<Object>of("7", 7, 7L, 0.5, true, new IntOrString(7), new Quantity("7Mi"))) {
            if (java.lang.invoke.MethodType.methodType(type).wrap().returnType() == scalar.getClass()) {
                return scalar;
            }
        }
        if (type.isEnum()) {
            return type.getEnumConstants()[0];
        }
        if (depth > 5
                || !type.getName().startsWith("io.")
                || Arrays.stream(type.getConstructors()).noneMatch(each -> each.getParameterCount() == 0)
                || Modifier.isAbstract(type.getModifiers())) {
            return null;
        }
        Object value = type.getConstructor().newInstance();
        for (Method setter : type.getMethods()) {
            if (setter.getName().matches("set(?!Kind$|ApiVersion$|AdditionalProperties$).*")
                    && setter.getParameterCount() == 1) {
                Object part = filled(setter.getGenericParameterTypes()[0], depth + 1);
                if (part != null) {
                    setter.invoke(value, part);
                }
            }
        }
        return value;
    }

    @ParameterizedTest
    @CsvSource({
        "7.3.1, 7.3.1, needs fabric8 7.4 or later",
        "6.13.4, 6.13.4, kubernetes-client-api 6.13.4",
        "7.4.0, 8.0.0, kubernetes-client-api 7.4.0 and kubernetes-model-core 8.0.0"
    })
    void aMixedOrOldClassPathIsRefusedWithTheCure(String api, String model, String cause, @TempDir Path root)
            throws IOException {
        for (var artifact : Map.of("kubernetes-client-api", api, "kubernetes-model-core", model)
                .entrySet()) {
            Files.writeString(
                    Files.createDirectories(root.resolve("META-INF/maven/io.fabric8/" + artifact.getKey()))
                            .resolve("pom.properties"),
                    "version=" + artifact.getValue() + "\r\n");
        }
        try (var loader = new URLClassLoader(new URL[] {root.toUri().toURL()}, null)) {
            assertThatThrownBy(() -> Fabric8.check(loader)).hasMessageContainingAll(cause, "kubernetes-client-bom");
        }
    }
}
