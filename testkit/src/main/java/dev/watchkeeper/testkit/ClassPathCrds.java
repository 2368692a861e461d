package dev.watchkeeper.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.watchkeeper.packaging.internal.CrdFiles;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.JarURLConnection;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import tools.jackson.databind.node.ObjectNode;

/** The CRDs under {@code META-INF/fabric8}, in files of any name. */
final class ClassPathCrds {
    private static final String DIRECTORY = "META-INF/fabric8";

    private ClassPathCrds() {}

    /** One that a user has put there takes the place of a generated one of its name. */
    static Collection<CustomResourceDefinition> find(ClassLoader loader) throws IOException, URISyntaxException {
        Map<String, CustomResourceDefinition> generated = new LinkedHashMap<>();
        Map<String, CustomResourceDefinition> given = new LinkedHashMap<>();
        for (URL directory : Collections.list(loader.getResources(DIRECTORY))) {
            for (String name : namesIn(directory)) {
                if (CrdFiles.isManifest(name)) {
                    String text = read(directory, name);
                    for (CustomResourceDefinition crd : crdsIn(name, text)) {
                        (CrdFiles.isGenerated(text) ? generated : given)
                                .putIfAbsent(crd.getMetadata().getName(), crd);
                    }
                }
            }
        }
        generated.putAll(given);
        return generated.values();
    }

    private static List<String> namesIn(URL directory) throws IOException, URISyntaxException {
        if (directory.openConnection() instanceof JarURLConnection jar) {
            return jar.getJarFile().stream()
                    .map(ZipEntry::getName)
                    .filter(name -> name.startsWith(DIRECTORY + "/"))
                    .map(name -> name.substring(DIRECTORY.length() + 1))
                    .toList();
        }
        return List.of(requireNonNull(new File(directory.toURI()).list()));
    }

    private static String read(URL directory, String name) throws IOException {
        String path = directory.toString().replaceFirst("/?$", "/")
                + URLEncoder.encode(name, UTF_8).replace("+", "%20");
        try (InputStream in = URI.create(path).toURL().openStream()) {
            return new String(in.readAllBytes(), UTF_8);
        }
    }

    private static List<CustomResourceDefinition> crdsIn(String name, String text) {
        List<CustomResourceDefinition> crds = new ArrayList<>();
        for (ObjectNode object : Yaml.read(text, name)) {
            if (object.path("apiVersion").asString("").equals("apiextensions.k8s.io/v1")) {
                CrdFiles.removeServerFields(object);
                // No Service answers on a test's control plane.
                if (object.at("/spec/conversion/webhook/clientConfig").has("service")) {
                    object.withObject("/spec").remove("conversion");
                }
                crds.add(new KubernetesSerialization().unmarshal(Json.text(object), CustomResourceDefinition.class));
            }
        }
        return crds;
    }
}
