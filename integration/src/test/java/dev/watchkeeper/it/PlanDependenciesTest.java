package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Apply;
import dev.watchkeeper.controller.Propagation;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import io.fabric8.kubernetes.api.model.rbac.Role;
import io.fabric8.kubernetes.api.model.rbac.RoleBinding;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Version;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A write that the server would refuse today is planned if the release first brings what it needs, and only then. */
class PlanDependenciesTest extends OwnPlaneTest {
    @Override
    String[] apiServerFlags() {
        return new String[] {"--enable-admission-plugins=ServiceAccount"};
    }

    private static HasMetadata yaml(String version, String kind, String name, String rest) {
        return new KubernetesSerialization()
                .unmarshal("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s".formatted(version, kind, name, rest));
    }

    private static HasMetadata role(String name) {
        return yaml(
                "rbac.authorization.k8s.io/v1",
                "Role",
                name,
                "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]");
    }

    private static HasMetadata binding(String role) {
        return yaml(
                "rbac.authorization.k8s.io/v1",
                "RoleBinding",
                "web",
                "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: " + role
                        + "}\nsubjects: [{kind: ServiceAccount, name: web}]");
    }

    private static HasMetadata account(String name) {
        return yaml("v1", "ServiceAccount", name, "");
    }

    private static HasMetadata pod(String account) {
        return yaml(
                "v1", "Pod", "web", "spec: {serviceAccountName: " + account + ", containers: [{name: c, image: i}]}");
    }

    @BeforeEach
    void createOwner() {
        admin.create(Widget.of("a", 1));
    }

    private Manager release(Manager manager, HasMetadata... children) {
        manager.controller(Widget.class)
                .owns(Role.class)
                .owns(RoleBinding.class)
                .owns(ServiceAccount.class)
                .owns(Pod.class)
                .plannable()
                .reconcile((widget, context) -> {
                    List.of(children).forEach(child -> context.apply(child, Apply.replacing(Propagation.BACKGROUND)));
                    return Result.done();
                });
        return manager;
    }

    /** With the derived role, as an administrator may bind a role that does not exist. */
    private String plan(HasMetadata... children) {
        Cluster confined = Cluster.of(cluster.configWith(release(manager()).rbacRules()));
        return release(manager(builder -> builder.cluster(confined)), children)
                .plan()
                .toString();
    }

    @Test
    void aBindingFollowsItsRoleAndAPodItsAccount() {
        assertThat(plan(role("reader"), binding("reader"), account("web"), pod("web")))
                .contains("it needs Role " + key("reader"), "it needs ServiceAccount " + key("web"))
                .endsWith("4 to create, 0 to change, 0 to replace, 0 to delete.");
        assertThat(plan(role("reader"), binding("typo"))).endsWith("1 failed, 0 not planned.");
        assertThat(plan(account("web"), pod("typo"))).endsWith("1 failed, 0 not planned.");
    }

    @Test
    void soDoTheirReplacements() {
        try (Manager first = release(manager(), role("old"), binding("old"), account("old"), pod("old"))) {
            first.start();
            cluster.await(Pod.class, "web", pod -> true);
        }
        assertThat(plan(role("new"), binding("new"), account("new"), pod("new")))
                .endsWith("2 to create, 0 to change, 2 to replace, 0 to delete.");
    }

    @Test
    void anObjectFollowsItsNamespaceButNoOther() {
        String tenant = cluster.namespace() + "-tenant";
        Manager manager = manager();
        manager.controller(Widget.class).plannable().reconcile((widget, context) -> {
            context.unowned().apply(yaml("v1", "Namespace", tenant, ""));
            for (String namespace : List.of(tenant, tenant + "-typo")) {
                ConfigMap settings = map("settings", "");
                settings.getMetadata().setNamespace(namespace);
                context.unowned().apply(settings);
            }
            return Result.done();
        });

        assertThat(manager.plan().toString())
                .contains("create ConfigMap " + tenant + "/settings", "-typo\" not found")
                .endsWith("2 to create, 0 to change, 0 to replace, 0 to delete. Incomplete: 1 failed, 0 not planned.");
    }

    @Test
    void aFieldFollowsThePlannedCrdThatDeclaresIt() {
        String group = newGroup();
        CustomResourceDefinition old = Widget.crd(group, "Dial");
        old.getSpec()
                .getVersions()
                .get(0)
                .getSchema()
                .setOpenAPIV3Schema(new KubernetesSerialization()
                        .unmarshal(
                                "type: object\nproperties: {spec: {type: object, properties: {size: {type: integer}}}}",
                                JSONSchemaProps.class));
        cluster.controlPlane().installCrd(old);
        Kind<?> dials = admin.resolve("dials." + group);
        admin.create(untyped(dials, "d", Map.of("size", 1)));
        for (boolean withCrd : List.of(false, true)) {
            Manager manager = manager();
            manager.controller(Widget.class).plannable().reconcile((widget, context) -> {
                if (withCrd) {
                    manager.client().apply(Widget.crd(group, "Dial"));
                }
                manager.client().apply(untyped(dials, "d", Map.of("size", 1, "unit", "cm")));
                return Result.done();
            });
            assertThat(manager.plan().toString()).contains(withCrd ? "spec.unit: (none) -> \"cm\"" : "1 failed");
        }
    }

    @Test
    void aSuccessorMayTakeThePortThatItsPredecessorFrees() {
        HasMetadata service =
                yaml("v1", "Service", "web", "spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}");
        HasMetadata old = admin.create(service);
        Manager manager = manager();
        manager.controller(Widget.class).plannable().reconcile((widget, context) -> {
            manager.client().delete(old);
            manager.client().create(service);
            return Result.done();
        });

        assertThat(manager.plan().toString())
                .contains("Not checked by the server")
                .endsWith("1 to replace, 0 to delete.");
    }

    @Group("plans.watchkeeper.dev")
    @Version("v1")
    public static final class Gauge extends CustomResource<Void, Map<String, Object>> implements Namespaced {
        private static final long serialVersionUID = 1L;
    }

    @Test
    void aStatusFieldThatTheClustersCrdLacksIsShownAndTheOthersAreChecked() {
        CustomResourceDefinition crd = Widget.crd("plans.watchkeeper.dev", "Gauge");
        crd.getSpec()
                .getVersions()
                .get(0)
                .getSchema()
                .setOpenAPIV3Schema(new KubernetesSerialization()
                        .unmarshal(
                                "type: object\nproperties: {status: {type: object, properties: {level: {type: integer, minimum: 1}}}}",
                                JSONSchemaProps.class));
        cluster.controlPlane().installCrd(crd);
        for (String name : List.of("applied", "updated", "invalid")) {
            var gauge = new Gauge();
            gauge.getMetadata().setName(name);
            admin.create(gauge);
        }
        Manager manager = manager();
        manager.controller(Gauge.class).plannable().reconcile((gauge, context) -> {
            String name = gauge.getMetadata().getName();
            Map<String, Object> status = Map.of("level", name.equals("invalid") ? 0 : 1, "unit", name, "peak", 9);
            if (name.equals("updated")) {
                gauge.setStatus(status);
                context.updateStatus(gauge);
            } else {
                context.setStatus(status);
            }
            return Result.done();
        });

        assertThat(manager.plan().toString())
                .contains(
                        "status.unit: (none) -> \"applied\"",
                        "status.unit: (none) -> \"updated\"",
                        "it needs a new CRD for status.peak",
                        "Failed: gauge " + key("invalid"))
                .endsWith("2 to change, 0 to replace, 0 to delete. Incomplete: 1 failed, 0 not planned.");
    }
}
