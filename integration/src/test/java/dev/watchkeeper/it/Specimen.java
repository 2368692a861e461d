package dev.watchkeeper.it;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * A small operator with one bug, and its mended twin.
 *
 * @param fields the properties of the spec's schema, in YAML
 * @param symptom a pattern that the report of the bug matches
 */
record Specimen(String bug, String fields, String sample, String symptom, Consumer<Specimen.Operator> install) {
    private static final KubernetesSerialization YAML = new KubernetesSerialization();

    /** What a specimen's code is given. */
    record Operator(boolean buggy, Manager manager, Kind<GenericKubernetesResource> kind, Path outside) {
        @SafeVarargs
        final ControllerBuilder<GenericKubernetesResource> owning(Class<? extends HasMetadata>... types) {
            ControllerBuilder<GenericKubernetesResource> builder = manager.controller(Watch.of(kind));
            for (Class<? extends HasMetadata> type : types) {
                builder.owns(type);
            }
            return builder;
        }
    }

    /** A field whose name ends in an exclamation mark is required. */
    Exploration exploration(TestCluster cluster, boolean buggy) {
        Kind<GenericKubernetesResource> kind = Kind.of(ClusterTest.newGroup() + "/v1", "App");
        List<String> required = Pattern.compile("(\\w+)!")
                .matcher(fields)
                .results()
                .map(each -> each.group(1))
                .toList();
        cluster.controlPlane().installCrd(parse(CustomResourceDefinition.class, "apps." + kind.group(), """
                spec: {group: %s, scope: Namespaced, names: {kind: App, plural: apps}, versions: [{name: v1, served: true, storage: true,
                  subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, required: [spec], properties: {
                    spec: {type: object, required: %s, properties: {%s}},
                    status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}]}
                """.formatted(
                        kind.group(), required, fields.replace("!", ""))));
        return Exploration.of(
                        cluster, (manager, run) -> install.accept(new Operator(buggy, manager, kind, run.directory())))
                .from(parse(
                        GenericKubernetesResource.class,
                        "shop",
                        "apiVersion: %s\nkind: App\nspec: {%s}".formatted(kind.apiVersion(), sample)));
    }

    static <T> T parse(Class<T> type, String name, String rest) {
        return YAML.unmarshal("metadata: {name: '" + name + "'}\n" + rest, type);
    }

    @Override
    public String toString() {
        return bug;
    }
}
