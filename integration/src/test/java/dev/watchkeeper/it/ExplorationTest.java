package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Action;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.testkit.Exploration;
import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.api.model.ServiceAccountBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** What a user can say to an exploration, and what it says back. {@link ExplorationTrial} measures what it finds. */
class ExplorationTest extends ClusterTest {
    private Exploration faulty(String bug) {
        return Specimens.all().stream()
                .filter(each -> each.bug().equals(bug))
                .findFirst()
                .orElseThrow()
                .exploration(cluster, true);
    }

    @Test
    void reportsEveryDistinctBugWithAReplayThatFails() {
        BiConsumer<Manager, CrashTest.Run> operator =
                (manager, run) -> manager.controller(ConfigMap.class).reconcile((map, context) -> {
                    if (!Files.exists(run.directory().resolve("colour"))) {
                        Files.writeString(
                                run.directory().resolve("colour"), map.getData().getOrDefault("value", ""));
                    }
                    return Result.done();
                });
        String report = catchThrowable(
                        Exploration.of(cluster, operator)
                                .from(
                                        map("a", "red"),
                                        Specimen.parse(Secret.class, "login", "stringData: {password: hunter2}"))::run)
                .getMessage();
        assertThat(report)
                .contains(
                        "Failure 2 of 2",
                        "Deleting the owner leaves something behind",
                        "An edit of data.value does not end as that spec made fresh does",
                        "Likely cause",
                        "+ file colour / = red")
                .doesNotContain("hunter2");

        CrashTest replay = CrashTest.of(cluster, operator);
        for (String line : report.substring(report.indexOf("An edit of"))
                .lines()
                .filter(each -> each.contains("run.apply"))
                .toList()) {
            Action<CrashTest.Run> step = run -> Pattern.compile("run.apply\\(\"(.*?)\"\\)")
                    .matcher(line)
                    .results()
                    .forEach(call -> run.apply(call.group(1).replace("\\\"", "\"")));
            var unused = line.contains(".step(") ? replay.step(step) : replay.endingLike(step);
        }
        assertThatThrownBy(replay::run).hasMessageContaining("These steps end otherwise than this one");
    }

    @Test
    void aFieldCanBeDeclaredFixedOrWithoutEffect() {
        assertThat(faulty("a field is read only at creation")
                        .fixed("spec.replicas")
                        .values("spec.image", "shop:2")
                        .run()
                        .fields())
                .containsExactly("spec.image", "spec.replicas");
        assertThatThrownBy(faulty("a zero divides").withoutEffect("spec.shard")::run)
                .hasMessageContainingAll("there is no field spec.shard", "spec.shards");
    }

    @Test
    void observesTheOutsideAndCleansUpAfterEachRun() {
        Map<String, String> cloud = new ConcurrentHashMap<>();
        Exploration exploration = Exploration.of(
                        cluster,
                        (manager, run) -> manager.controller(ServiceAccount.class)
                                .reconcile((account, context) -> {
                                    cloud.put(run.namespace(), "bucket");
                                    return Result.done();
                                }))
                .from(new ServiceAccountBuilder()
                        .withNewMetadata()
                        .withName("a")
                        .endMetadata()
                        .build())
                .observing(run -> cloud.containsKey(run.namespace()) ? List.of("bucket") : List.of())
                .cleaningUp(run -> cloud.remove(run.namespace()));
        assertThatThrownBy(exploration::run).hasMessageContaining("+ outside bucket exists");
        assertThat(cloud).isEmpty();
        assertThatThrownBy(exploration.invariant(
                        "nothing is billed", run -> assertThat(cloud).isEmpty())::run)
                .hasMessageContaining("The invariant 'nothing is billed' does not hold");
    }

    @Test
    void givesNoFalseComfort() {
        assertThatThrownBy(Exploration.of(
                                cluster,
                                (manager, run) -> manager.controller(ConfigMap.class)
                                        .reconcile((map, context) -> {
                                            throw new IOException("the database is down");
                                        }))
                        .from(map("a", "red"))::run)
                .hasMessageContainingAll("Nothing was tested", "the database is down");
        assertThatThrownBy(faulty("a zero divides").within(Duration.ofMillis(1))::run)
                .hasMessageContainingAll("Inconclusive", "Not judged: spec.shards");
    }
}
