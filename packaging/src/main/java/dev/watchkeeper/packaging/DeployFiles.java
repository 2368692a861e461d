package dev.watchkeeper.packaging;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.manager.internal.Embedding;
import dev.watchkeeper.manager.internal.Internals;
import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.packaging.check.internal.ShippedCrds;
import dev.watchkeeper.packaging.internal.Availability;
import dev.watchkeeper.packaging.internal.Chart;
import dev.watchkeeper.packaging.internal.ChartDirectory;
import dev.watchkeeper.packaging.internal.CrdFiles;
import dev.watchkeeper.packaging.internal.RoleManifests;
import dev.watchkeeper.packaging.internal.Yaml;
import dev.watchkeeper.packaging.internal.ZeroValues;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.parts.internal.rights.Roles;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.node.ObjectNode;

/**
 * Derives an operator's manifests from what its code declares. The manager is never started, so no cluster is needed.
 *
 * <pre>{@code
 * DeployFiles.of("widget-operator", "widget-system", WidgetOperator::configure).write(args);
 * }</pre>
 *
 * It writes {@code crds.yaml}, {@code role.yaml}, {@code admission.yaml} and {@code pod-patch.yaml}. If there is a
 * {@code chart} beside their directory, it writes that chart's templates too. A CRD in
 * {@code src/main/resources/META-INF/fabric8} is shipped as it is, in place of a generated one of its name.
 */
public final class DeployFiles {

    private static final Set<String> GENERATED = Set.of("crds.yaml", "role.yaml", "admission.yaml", "pod-patch.yaml");

    private final String name;
    private final String namespace;
    private final Function<Manager.Builder, Manager> operator;

    private DeployFiles(String name, String namespace, Function<Manager.Builder, Manager> operator) {
        this.name = name;
        this.namespace = namespace;
        this.operator = operator;
    }

    /**
     * The manifests of one operator.
     *
     * @param name that of its Deployment and its service account
     * @param namespace the one that it runs in
     * @param operator builds the manager, and adds the controllers and webhooks
     */
    public static DeployFiles of(String name, String namespace, Function<Manager.Builder, Manager> operator) {
        return new DeployFiles(name, namespace, operator);
    }

    /**
     * Writes the files.
     *
     * @param arguments the directory of the CRD generator's output; the directory to write to; and the project's
     *     version, if its CRDs are to be checked against those of the version before
     * @throws IllegalStateException before anything is written, if a CRD has changed unsafely, or if one of the user's
     *     would be replaced
     */
    public void write(String... arguments) throws IOException {
        if (arguments.length < 2) {
            throw new IllegalArgumentException("give the directory of the generated CRDs, and that of the manifests");
        }
        Path deploy = Path.of(arguments[1]);
        Path output = Path.of(arguments[0]);
        CrdFiles given = CrdFiles.given(deploy.toAbsolutePath().resolveSibling(CrdFiles.DIRECTORY));
        removeStaleCopies(given, output);
        List<ObjectNode> made = new ArrayList<>();
        for (Path file : CrdFiles.manifestsIn(output)) {
            made.addAll(CrdComparison.among(Yaml.read(file), file.toString()).values());
        }
        made.removeIf(crd -> given.crds().containsKey(CrdComparison.nameOf(crd)));
        made.forEach(ZeroValues::removeFrom);
        requireNoneReplaced(deploy, made);
        restore(given, output);
        List<ObjectNode> crds =
                Stream.concat(given.crds().values().stream(), made.stream()).toList();
        Manifests manifests = derive(crds);
        made.forEach(DeployFiles::requireConversion);
        if (arguments.length > 2) {
            System.out.println(new ShippedCrds(deploy.resolve("shipped")).check(arguments[2], crds));
        }
        ObjectNode podPatch = podPatch(manifests);
        List<ObjectNode> admission =
                Availability.addTo(manifests.forAdmission(), podPatch, new Key(namespace, name), deploy, GENERATED);
        made.addAll(roles(name + "-crds", manifests.rolesWithCrds()));
        Map<String, String> files = Map.of(
                "crds.yaml",
                        Stream.of(given.asYaml(), Yaml.write(made))
                                .filter(part -> !part.isEmpty())
                                .collect(Collectors.joining("---\n")),
                "role.yaml", Yaml.write(roles(name, manifests.roles())),
                "admission.yaml", Yaml.write(admission),
                "pod-patch.yaml", Yaml.write(List.of(podPatch)));
        for (Map.Entry<String, String> file : files.entrySet()) {
            Files.writeString(deploy.resolve(file.getKey()), Yaml.DERIVED + file.getValue());
        }
        Path chart = deploy.toAbsolutePath().resolveSibling("chart");
        if (Files.isDirectory(chart.resolve("templates"))) {
            var derived = new Chart(deploy);
            derived.departuresOf(chart.resolve("values.yaml")).forEach(System.out::println);
            new ChartDirectory(chart).update(derived.templates()).forEach(System.out::println);
            derived.omissions().forEach(System.out::println);
        }
    }

    /** A CRD that is made from classes lacks the defaults and rules of the one from which those classes came. */
    private static void requireNoneReplaced(Path deploy, List<ObjectNode> made) throws IOException {
        for (Path file : CrdFiles.manifestsIn(deploy)) {
            String text = new String(Files.readAllBytes(file), UTF_8);
            boolean isUsers = Pattern.compile("(?m)^[ {,-]*\"?kind\"?: *[\"']?CustomResourceDefinition")
                            .matcher(text)
                            .find()
                    && !text.contains(Yaml.DERIVED.strip())
                    && !CrdFiles.isGenerated(text);
            if (isUsers
                    && (file.endsWith("crds.yaml")
                            || (made.stream().map(CrdComparison::nameOf).anyMatch(text::contains)
                                    && holdsAny(file, made)))) {
                throw new IllegalStateException(
                        file + " has a CRD that the build has not made, and would replace. Move it to "
                                + CrdFiles.DIRECTORY + ", from where the build ships it as it is");
            }
        }
    }

    private static boolean holdsAny(Path file, List<ObjectNode> crds) throws IOException {
        return Yaml.read(file).stream()
                .filter(object -> CrdComparison.isCrd(object)
                        && object.at("/spec/versions/0").has("schema"))
                .map(CrdComparison::nameOf)
                .anyMatch(crds.stream().map(CrdComparison::nameOf).toList()::contains);
    }

    /** Maven keeps its copy of a resource that has been deleted or renamed, so each build notes which there are. */
    private static void removeStaleCopies(CrdFiles given, Path output) throws IOException {
        Path note = output.resolve(".given");
        List<String> names = given.texts().keySet().stream()
                .map(file -> file.getFileName().toString())
                .toList();
        List<String> earlier = Files.exists(note) ? Files.readAllLines(note) : List.of();
        for (Path copy : CrdFiles.manifestsIn(output)) {
            String name = copy.getFileName().toString();
            if (earlier.contains(name) && !names.contains(name) && !CrdFiles.isGenerated(Yaml.text(copy))) {
                Files.delete(copy);
            }
        }
        if (!names.equals(earlier) && Files.isDirectory(output)) {
            Files.write(note, names);
        }
    }

    /** Maven has the generator write where it has copied the resources, and so over a file of the same name. */
    private static void restore(CrdFiles given, Path output) throws IOException {
        for (Path file : given.texts().keySet()) {
            Path copy = output.resolve(file.getFileName());
            if (Files.exists(copy) && CrdFiles.isGenerated(Yaml.text(copy))) {
                Files.copy(file, copy, StandardCopyOption.REPLACE_EXISTING);
            }
        }
    }

    private Manifests derive(List<ObjectNode> crds) {
        var manifests = new Manifests(name, crds);
        // Also without webhooks, so that applying this release again removes a later release's hooks.
        Stream.of("Mutating", "Validating")
                .forEach(sort -> manifests.admission(
                        Kind.of("admissionregistration.k8s.io/v1", sort + "WebhookConfiguration"), name + "-webhooks"));

        Config config = Config.empty();
        config.setNamespace(namespace);
        var embedding = new Embedding() {
            @Override
            public boolean writesManifests() {
                return true;
            }
        };
        try (Manager manager =
                operator.apply(Internals.embed(Manager.builder(), embedding).cluster(Cluster.of(config)))) {
            if (!manager.cluster().config().equals(config)) {
                throw new IllegalArgumentException(
                        "the operator must keep the cluster of the builder that it is given");
            }
            Internals.of(manager).addTo(manifests);
        }
        return manifests;
    }

    /** Served without one, versions that differ prune each other's fields. */
    private static void requireConversion(ObjectNode crd) {
        ObjectNode converting = crd.deepCopy();
        converting.withObject("/spec/conversion").put("strategy", "Webhook");
        CrdComparison.unsafe(converting, crd).stream().findFirst().ifPresent(change -> {
            throw new IllegalStateException(change + "; give the webhooks one with convert(...) and selfIssued(...)");
        });
    }

    private List<ObjectNode> roles(String roleName, Roles roles) {
        List<ObjectNode> objects = new ArrayList<>();
        roles.byNamespace()
                .forEach((where, rules) ->
                        objects.addAll(RoleManifests.of(roleName, where, rules, new Key(namespace, name))));
        return objects;
    }

    private ObjectNode podPatch(Manifests manifests) {
        ObjectNode patch = Manifests.object("apps/v1", "Deployment", namespace, name);
        if (!manifests.podLabels().isEmpty()) {
            patch.withObject("/spec/template/metadata").set("labels", manifests.podLabels());
        }
        if (!manifests.container().isEmpty()) {
            patch.withArray("/spec/template/spec/containers")
                    .addObject()
                    .put("name", "operator")
                    .setAll(manifests.container());
        }
        return patch;
    }
}
