package dev.watchkeeper.examples.mirror;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.informer.Watch;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;

/** Copies each labelled ConfigMap of the hub to the same namespace and name in every member. */
public final class Mirror {
    public static final String MEMBER = "mirror.example.com/member";
    public static final String COPY = "mirror.example.com/copy";

    private Mirror() {}

    public static void main(String[] args) {
        try (Manager manager = Manager.builder()
                .leaderElection("mirror")
                .settingsFromEnvironment()
                .build()) {
            install(manager);
            manager.run();
        }
    }

    public static void install(Manager manager) {
        manager.members().joinFromSecrets(manager.cluster().namespace(), Selector.parse(MEMBER));
        manager.controller(Watch.of(ConfigMap.class).withLabels(COPY))
                .named("mirror")
                .ownsInMembers(Watch.of(ConfigMap.class))
                .reconcile((source, context) -> {
                    context.forEachMemberInParallel(member -> member.apply(copyOf(source)));
                    return Result.done();
                });
    }

    private static ConfigMap copyOf(ConfigMap source) {
        return new ConfigMapBuilder()
                .withNewMetadata()
                .withNamespace(source.getMetadata().getNamespace())
                .withName(source.getMetadata().getName())
                .endMetadata()
                .withData(source.getData())
                .withBinaryData(source.getBinaryData())
                .build();
    }
}
