package dev.watchkeeper.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.watchkeeper.transport.internal.json.Json;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A run's objects and files as sorted lines, without whatever differs between any two runs. */
final class EndState {
    private static final Set<String> GENERATED = Set.of(
            "uid",
            "resourceVersion",
            "generation",
            "observedGeneration",
            "creationTimestamp",
            "managedFields",
            "clusterIP",
            "clusterIPs",
            "nodePort",
            "config-checksum");
    private static final Map<String, String> PATTERNS = Map.of(
            "\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}",
            "<uid>",
            "\\d{4}-\\d\\d-\\d\\dT[\\d:.]+(Z|[+-][\\d:]+)?",
            "<time>",
            "\\b10\\.96\\.\\d+\\.\\d+",
            "<cluster ip>");

    private EndState() {}

    static List<String> of(List<GenericKubernetesResource> objects, CrashTest.Run run, List<String> ignored)
            throws IOException {
        List<String> lines = new ArrayList<>();
        Map<String, String> names = new HashMap<>(Map.of(run.namespace(), "<namespace>"));
        for (GenericKubernetesResource object : withoutGarbage(objects)) {
            ObjectMeta metadata = object.getMetadata();
            if (metadata.getGenerateName() != null) {
                names.put(metadata.getName(), metadata.getGenerateName() + "*");
            }
            flatten(object.getKind() + " " + metadata.getName() + " ", "", Json.treeOf(object), ignored, lines);
        }
        try (Stream<Path> files = Files.walk(run.directory())) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                lines.add("file " + run.directory().relativize(file) + " = "
                        + Files.readString(file, ISO_8859_1).strip());
            }
        }
        names.forEach((name, placeholder) -> lines.replaceAll(line -> line.replace(name, placeholder)));
        PATTERNS.forEach((pattern, placeholder) -> lines.replaceAll(line -> line.replaceAll(pattern, placeholder)));
        return lines.stream().sorted().toList();
    }

    /** The garbage collector is slow, or absent, so what it would remove is left out. */
    private static List<GenericKubernetesResource> withoutGarbage(List<GenericKubernetesResource> objects) {
        Set<String> uids =
                objects.stream().map(object -> object.getMetadata().getUid()).collect(Collectors.toSet());
        List<GenericKubernetesResource> kept = objects.stream()
                .filter(object -> object.getMetadata().getOwnerReferences().isEmpty()
                        || object.getMetadata().getOwnerReferences().stream()
                                .anyMatch(owner -> uids.contains(owner.getUid())))
                .toList();
        return kept.size() == objects.size() ? kept : withoutGarbage(kept);
    }

    private static void flatten(String object, String path, JsonNode node, List<String> ignored, List<String> lines) {
        if (ignored.contains(path) || GENERATED.contains(path.substring(path.lastIndexOf('/') + 1))) {
            return;
        }
        if (node.isObject()) {
            node.forEachEntry((name, value) -> flatten(object, path + "/" + name, value, ignored, lines));
        } else if (node.isArray()) {
            IntStream.range(0, node.size()).forEach(i -> flatten(object, path + "/" + i, node.get(i), ignored, lines));
        } else {
            lines.add(object + path + " = "
                    + (object.startsWith("Secret ")
                                    && !path.matches("/(metadata/(name|labels|ownerReferences).*|type|kind)")
                            ? "digest "
                                    + UUID.nameUUIDFromBytes(Json.bytes(node)).hashCode()
                            : node));
        }
    }

    static String diff(List<String> expected, List<String> found) {
        return Stream.concat(surplus(expected, found, "- "), surplus(found, expected, "+ "))
                .sorted(Comparator.comparing(line -> line.substring(2)))
                .limit(100)
                .collect(Collectors.joining("\n"));
    }

    private static Stream<String> surplus(List<String> lines, List<String> others, String sign) {
        List<String> rest = new ArrayList<>(lines);
        others.forEach(rest::remove);
        return rest.stream().map(line -> sign + line);
    }
}
