package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.watchkeeper.examples.middleware.Engine;
import dev.watchkeeper.examples.middleware.MiddlewareOperator;
import dev.watchkeeper.examples.zservice.DnsRegistry;
import dev.watchkeeper.examples.zservice.ZService;
import dev.watchkeeper.examples.zservice.ZServiceOperator;
import dev.watchkeeper.testkit.Exploration;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import java.time.Duration;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every specimen and its twin. It takes too long for each build; {@code scripts/check-exploration} runs it. */
class ExplorationTrial extends ClusterTest {
    static Stream<Specimen> specimens() {
        return Specimens.all().stream().filter(specimen -> specimen.bug().matches(System.getProperty("bug", ".*")));
    }

    @ParameterizedTest
    @MethodSource("specimens")
    void findsTheBugAndPassesItsTwin(Specimen specimen) {
        long start = System.nanoTime();
        Throwable report = catchThrowable(specimen.exploration(cluster, true)::run);
        long between = System.nanoTime();
        System.out.println(specimen + ": " + report);
        Exploration.Coverage coverage = specimen.exploration(cluster, false)
                .within(Duration.ofMinutes(5))
                .run();
        System.out.printf(
                "| %s | %s | %d s | %d s, %d runs |%n",
                specimen,
                Pattern.compile("found after ([\\w.]+)")
                        .matcher(String.valueOf(report))
                        .results()
                        .map(each -> each.group(1))
                        .findFirst()
                        .orElse("missed"),
                Duration.ofNanos(between - start).toSeconds(),
                Duration.ofNanos(System.nanoTime() - between).toSeconds(),
                coverage.runs());
        assertThat(report).isInstanceOf(AssertionError.class).message().containsPattern(specimen.symptom());
        assertThat(coverage.gaps()).isEmpty();
    }

    @Test
    void passesTheZServiceOperator() {
        assertThat(Exploration.of(
                                cluster,
                                (manager, run) -> ZServiceOperator.install(manager, new DnsRegistry(run.directory())))
                        .from(ZService.of("", "web", new ZService.Spec("app:1", 1, 80)))
                        .run()
                        .gaps())
                .isEmpty();
    }

    @Test
    void passesTheMiddlewareOperator() {
        CustomResourceDefinition crd =
                Widget.crd(Engine.MYSQL.kind().group(), Engine.MYSQL.kind().name());
        crd.getSpec().getVersions().get(0).setName("v1alpha1");
        cluster.controlPlane().installCrd(crd);
        assertThat(Exploration.of(cluster, (manager, run) -> MiddlewareOperator.install(manager))
                        .from(untyped(Engine.MYSQL.kind(), "db", Map.of("replicas", 3)))
                        .run()
                        .gaps())
                .isEmpty();
    }
}
