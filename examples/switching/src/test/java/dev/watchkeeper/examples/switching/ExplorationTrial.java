package dev.watchkeeper.examples.switching;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.testkit.ControlPlaneExtension;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code scripts/check-exploration} runs it. */
@ExtendWith(ControlPlaneExtension.class)
class ExplorationTrial {
    @Test
    void findsNothing(TestCluster cluster) {
        Map<String, Set<String>> registries = new ConcurrentHashMap<>();
        Function<CrashTest.Run, Set<String>> registry =
                run -> registries.computeIfAbsent(run.namespace(), unused -> ConcurrentHashMap.newKeySet());
        var site = new Site();
        site.getMetadata().setName("shop");
        site.setSpec(new Site.Spec("web:1", 1, null));
        assertThat(Exploration.of(cluster, (manager, run) -> After.install(manager, registry.apply(run)))
                        .from(site)
                        .observing(registry::apply)
                        .run()
                        .gaps())
                .isEmpty();
    }
}
