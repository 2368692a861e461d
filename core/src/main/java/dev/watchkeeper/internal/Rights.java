package dev.watchkeeper.internal;

import dev.watchkeeper.controller.internal.source.ControllerServices;
import dev.watchkeeper.controller.internal.spec.SiteSpec;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.informer.internal.spec.WatchSpec;
import dev.watchkeeper.manager.internal.ManagerOptions;
import dev.watchkeeper.parts.internal.rights.Manifests;
import dev.watchkeeper.parts.internal.rights.Roles;
import io.fabric8.kubernetes.api.model.rbac.PolicyRule;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The roles that follow from all that a manager has been told, at home and in its members. */
final class Rights {
    final List<Supplier<List<PolicyRule>>> needs = new CopyOnWriteArrayList<>();
    private final ManagerOptions options;
    private final ControllerServices services;
    private final Declarations declarations;

    Rights(ManagerOptions options, ControllerServices services, Declarations declarations) {
        this.options = options;
        this.services = services;
        this.declarations = declarations;
    }

    Roles atHome(Roles roles) {
        services.informers().watches().forEach(roles::allow);
        declarations.all().stream()
                .filter(spec -> !spec.onEveryMember)
                .forEach(spec -> spec.home.needs.forEach(need -> roles.allow(need, options.namespaces)));
        if (options.election != null) {
            roles.allowLeases(
                    options.election.namespace().isEmpty()
                            ? options.cluster().namespace()
                            : options.election.namespace(),
                    options.election.name(),
                    services.claims().partitioning());
        }
        if (options.store != null) {
            roles.allowClusterIdentity();
        }
        if (options.metricsListen != null) {
            roles.allowReviews();
        }
        needs.forEach(rules -> rules.get().forEach(rule -> roles.allow("", rule)));
        return roles;
    }

    void addTo(Manifests manifests) {
        atHome(manifests.roles());
        // With this, it mends the managedFields that a rollback leaves behind.
        declarations.all().stream()
                .filter(spec -> manifests
                        .crd(spec.kind().plural() + "." + spec.kind().group())
                        .isPresent())
                .forEach(spec -> manifests
                        .roles()
                        .allow(
                                new SiteSpec.Need(spec.kind(), "", "", List.of("patch"), (WatchSpec<?>) spec.watch),
                                options.namespaces));
    }

    List<PolicyRule> inMembers() {
        var roles = new Roles();
        for (Declaration<?> spec : declarations.all()) {
            SiteSpec<?> there = spec.onEveryMember ? spec.home : spec.inMembers;
            Stream.of(
                            spec.onEveryMember ? Stream.of(spec.watch) : Stream.<Watch<?>>empty(),
                            there.reads.stream(),
                            there.sources.stream().map(source -> source.watch))
                    .<Watch<?>>flatMap(watches -> watches)
                    .forEach(watch -> roles.allow(services.informers().complete(watch)));
            there.needs.forEach(need -> roles.allow(need, options.namespaces));
        }
        if (options.store != null) {
            roles.allowClusterIdentity();
        }
        return roles.rules();
    }
}
