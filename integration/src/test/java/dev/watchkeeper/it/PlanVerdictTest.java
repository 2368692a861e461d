package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.Plan;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.informer.Namespaces;
import dev.watchkeeper.transport.Cluster;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A plan's last line, its exit status and its log never say more than is known. */
class PlanVerdictTest extends ClusterTest {
    static final class Operator {
        private Operator() {}

        public static void main(String[] args) {
            System.setProperty("watchkeeper.plan", args[2]);
            List<String> flags = List.of(args);
            Manager manager = Manager.builder()
                    .cluster(Cluster.fromKubeconfig(Path.of(args[0]), null))
                    .namespaces(Namespaces.of(args[1]))
                    .build();
            manager.controller(Widget.class)
                    .owns(ConfigMap.class)
                    .plannable()
                    .reportsReady()
                    .reconcile((widget, context) -> {
                        context.prune(ConfigMap.class);
                        return 1 / widget.getSpec().size() > 0
                                ? Result.done()
                                : Result.waiting("Large", "it takes time");
                    });
            if (flags.contains("unplannable")) {
                manager.controller(ServiceAccount.class).reconcile((account, context) -> Result.done());
            }
            if (flags.contains("set-up")) {
                ConfigMap settings = map("settings", "");
                settings.getMetadata().setNamespace(args[1]);
                manager.client()
                        .fetch(Secret.class, new Key(args[1], "login"))
                        .ifPresent(login -> settings.setData(login.getData()));
                manager.client().apply(settings);
            }
            if (!flags.contains("start")) {
                manager.run();
            }
            try (manager) {
                manager.start();
            } catch (IllegalStateException e) {
                System.out.println("Still alive: " + e.getMessage());
            }
        }
    }

    private Spawned operator(String format, String flag) {
        return spawn(Operator.class, kubeconfig(), cluster.namespace(), format, flag);
    }

    @Test
    void anyOperatorPrintsItsPlanAndExitsWithItsVerdict() {
        assertThat(operator("true", "").output()).endsWith("no changes.\n");
        admin.create(Widget.of("a", 1));
        Spawned planner = operator("JSON", "");
        assertThat(planner.exit()).isEqualTo(3);
        assertThat(planner.json().get(0).at("/changes/0/object").asString()).isEqualTo("Widget " + key("a"));
    }

    @Test
    void aChangeHidesNeitherAFailureNorWhatWasNotPlanned() {
        admin.create(Widget.of("fine", 1));
        admin.create(Widget.of("broken", 0));
        admin.create(Widget.of("waiting", 2));
        Spawned planner = operator("true", "");
        assertThat(planner.exit()).isOne();
        assertThat(planner.out())
                .contains("change Widget " + key("fine"))
                .endsWith("Incomplete: 1 failed, 1 not planned.\n");
    }

    @Test
    void aControllerThatIsNotPlannableLeavesThePlanIncomplete() {
        Spawned planner = operator("true", "unplannable");
        assertThat(planner.exit()).isOne();
        assertThat(planner.out()).doesNotContain("no changes").endsWith("Incomplete: 0 failed, 1 not planned.\n");
    }

    @Test
    void whatTheProgramWritesAtItsSetUpIsAChange() {
        Spawned planner = operator("true", "set-up");
        assertThat(planner.exit()).isEqualTo(3);
        assertThat(planner.out()).contains("create ConfigMap " + key("settings"));
        assertThat(admin.fetch(ConfigMap.class, key("settings"))).isEmpty();
    }

    @Test
    void aSecretThatItReadsThenIsHidden() {
        admin.create(OwnershipTest.secret("login")
                .edit()
                .addToStringData("copied", "plum-tree")
                .build());
        create("settings");
        Spawned planner = operator("true", "set-up");
        assertThat(planner.exit()).isEqualTo(3);
        assertThat(planner.out()).contains("data.copied: (none) -> \"(hidden)\"");
    }

    @Test
    void startPrintsThePlanAndThrowsWithoutActingOrEndingTheProcess() {
        Widget widget = admin.create(Widget.of("a", 1));
        assertThat(operator("true", "start").output()).containsSubsequence("1 to change", "Still alive", "status 3");
        assertThat(admin.fetch(Widget.class, key("a")).orElseThrow().getMetadata())
                .isEqualTo(widget.getMetadata());
    }

    @Test
    void aPlanLogsNothingAsIfItHadHappened() {
        admin.create(Widget.of("a", 1));
        try (Manager earlier = manager()) {
            earlier.controller(Widget.class).owns(ConfigMap.class).reconcile((widget, context) -> {
                context.apply(map("dropped", ""));
                return Result.done();
            });
            earlier.start();
            cluster.await(ConfigMap.class, "dropped", map -> true);
        }
        Spawned planner = operator("true", "");
        assertThat(planner.exit()).isEqualTo(3);
        assertThat(planner.out()).contains("delete ConfigMap " + key("dropped"));
        assertThat(planner.out() + planner.err()).doesNotContain("pruned", "Started", "Stopped");
    }

    @Test
    void objectsThatDoNotFitTheirClassAreCounted() {
        admin.create(untyped(Kind.of(Widget.class), "misfit", Map.of("size", "large")));
        Manager manager = manager();
        manager.controller(Widget.class).plannable().reconcile((widget, context) -> Result.done());

        Plan plan = manager.plan();
        assertThat(plan.isEmpty()).isFalse();
        assertThat(plan.toString()).doesNotContain("no changes").endsWith("0 failed, 1 not planned.");
    }

    @Test
    void credentialsThatOnlyReadFailThePlan() {
        admin.create(Widget.of("a", 1));
        Cluster reader = Cluster.of(cluster.configWith(List.of(rule("*", "*", "get", "list", "watch"))));
        Manager manager = manager(builder -> builder.cluster(reader));
        manager.controller(Widget.class).plannable().reportsReady().reconcile((widget, context) -> Result.done());

        assertThat(manager.plan().toString()).doesNotContain("no changes").endsWith("1 failed, 0 not planned.");
    }

    @Test
    void aPlanIsNotEmptyIfItLeavesOutASweepOrAController() {
        Manager sweeping = manager();
        sweeping.controller(Widget.class)
                .plannable()
                .sweep(Sweep.of(List::of, entry -> {}))
                .reconcile((widget, context) -> Result.done());
        Manager unplannable = manager();
        unplannable.controller(Widget.class).reconcile((widget, context) -> Result.done());

        assertThat(List.of(sweeping.plan(), unplannable.plan())).noneMatch(Plan::isEmpty);
    }

    @Test
    void sweepsAndLongWorkAreNamedAsNotPlanned() {
        admin.create(Widget.of("a", 1));
        Manager manager = manager();
        manager.controller(Widget.class)
                .plannable()
                .sweep(Sweep.of(List::of, entry -> {}))
                .reconcile((widget, context) ->
                        context.inBackground("backup", () -> 1).isPresent()
                                ? Result.done()
                                : Result.againAfter(Duration.ofHours(1)));

        assertThat(manager.plan().toString())
                .contains("what its sweeps would remove", "its work 'backup'")
                .endsWith("0 failed, 2 not planned.");
    }

    @Test
    void aMemberThatCannotJoinIsNamedAsNotPlanned() {
        label(
                admin.create(OwnershipTest.secret("east")
                        .edit()
                        .addToStringData("kubeconfig", "{")
                        .build()),
                "member",
                "yes");
        Manager manager = manager();
        manager.members().joinFromSecrets(cluster.namespace(), Selector.parse("member=yes"));

        assertThat(manager.plan().toString())
                .contains("Not planned: the member east")
                .doesNotContain("no changes");
    }
}
