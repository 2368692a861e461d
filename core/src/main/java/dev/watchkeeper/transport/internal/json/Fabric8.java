package dev.watchkeeper.transport.internal.json;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.VersionInfo;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Which fabric8 the class path holds, and the few calls whose signatures differ between 7 and 8. */
public final class Fabric8 {
    /** Those that the runtime itself loads. An HTTP client of another version does it no harm. */
    private static final List<String> ARTIFACTS = List.of(
            "kubernetes-client-api",
            "kubernetes-client",
            "kubernetes-model-common",
            "kubernetes-model-core",
            "kubernetes-model-apps",
            "kubernetes-model-apiextensions",
            "kubernetes-model-rbac",
            "zjsonpatch");

    private static final Pattern VERSION = Pattern.compile("(?m)^version=((\\d{1,4})\\.(\\d{1,4})\\S*)");
    private static final String TLS_SERVER_NAME = "tls-server-name";
    private static final String CURE =
            ". Import io.fabric8:kubernetes-client-bom, at 7.4 or later, into the build's dependency"
                    + " management, so that every io.fabric8 artifact has that version";

    private Fabric8() {}

    /** Refuses a fabric8 that is too old, or parts of two major versions. Jars without Maven's metadata pass. */
    public static void check(ClassLoader loader) {
        Map<String, String> majors = new TreeMap<>();
        for (String artifact : ARTIFACTS) {
            Matcher version =
                    VERSION.matcher(resource(loader, "META-INF/maven/io.fabric8/" + artifact + "/pom.properties"));
            if (!version.find()) {
                continue;
            }
            String found = artifact + " " + version.group(1);
            int major = Integer.parseInt(version.group(2));
            if (major < 7 || (major == 7 && Integer.parseInt(version.group(3)) < 4)) {
                throw new IllegalStateException(
                        "Watchkeeper needs fabric8 7.4 or later, and the class path has " + found + CURE);
            }
            majors.putIfAbsent(version.group(2), found);
        }
        if (majors.size() > 1) {
            throw new IllegalStateException(
                    "the class path mixes versions of fabric8: " + String.join(" and ", majors.values()) + CURE);
        }
    }

    /** Empty if there is none. Each byte becomes one character. */
    static String resource(ClassLoader loader, String name) {
        try (InputStream in = loader.getResourceAsStream(name)) {
            return in == null ? "" : new String(in.readAllBytes(), ISO_8859_1);
        } catch (IOException e) {
            return "";
        }
    }

    /** Empty if there is none. The configuration of fabric8 7.4 has no such setting, so ours is kept beside it. */
    public static String tlsServerName(Config config) {
        if (config.getAdditionalProperties() != null
                && config.getAdditionalProperties().get(TLS_SERVER_NAME) instanceof String name) {
            return name;
        }
        try {
            return requireNonNullElse(config.getTlsServerName(), "");
        } catch (NoSuchMethodError older) {
            return "";
        }
    }

    public static void keepTlsServerName(Config config, @Nullable String name) {
        if (name != null && !name.equals(tlsServerName(config))) {
            config.setAdditionalProperty(TLS_SERVER_NAME, name);
        }
    }

    /** The minor version of Kubernetes 1. Hosted servers give it with a suffix, as in {@code 31+}. */
    public static int minor(VersionInfo version) {
        return Integer.parseInt("0" + version.getMinor().replaceFirst("\\D.*", ""));
    }

    static boolean usesJackson2() {
        return mapperField().getType().getName().startsWith("com.fasterxml.");
    }

    /** fabric8 offers no way to its mapper, and its own methods copy each document and cannot ignore unknown fields. */
    static Object mapperOf(KubernetesSerialization serialization) {
        try {
            Field field = mapperField();
            field.setAccessible(true);
            return field.get(serialization);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Field mapperField() {
        try {
            return KubernetesSerialization.class.getDeclaredField("mapper");
        } catch (NoSuchFieldException e) {
            throw new IllegalStateException("this fabric8 is neither 7 nor 8" + CURE, e);
        }
    }
}
