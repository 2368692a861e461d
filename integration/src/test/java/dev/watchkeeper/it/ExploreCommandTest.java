package dev.watchkeeper.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cli.internal.Main;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code scripts/check-exploration} runs the command on whole operators. */
class ExploreCommandTest extends ClusterTest {
    private static final String SHOP = "../bench/peers/shop.yaml";

    private Spawned explore(String... more) {
        return spawn(
                Main.class,
                Stream.concat(Stream.of("explore", "--crd", SHOP, "--sample", SHOP), Stream.of(more))
                        .toArray());
    }

    @Test
    void theOperatorSeesNoClusterOfItsUsersAndNoNetworkWhereThatCanBeArranged() {
        Spawned explore = explore(
                "--",
                "sh",
                "-c",
                "echo home: $(ls ~/.kube); cmp $KUBECONFIG ~/.kube/config && echo same; "
                        + "echo routes: $(grep -vc Iface /proc/net/route); (sleep 600 & echo helper: $!); exit 7");
        assertThat(explore.exit()).isEqualTo(1);
        assertThat(explore.err())
                .contains("the operator has ended with status 7", "home: config\n", "same\n")
                .containsPattern("(?s)only loopback.*routes: 0|Warning: the operator can reach your network");
        long helper = Long.parseLong(explore.err().replaceFirst("(?s).*helper: (\\d+).*", "$1"));
        assertThat(ProcessHandle.of(helper).flatMap(process -> process.info().command()))
                .isEmpty();
    }

    @Test
    void wrongUsageIsRefusedBeforeAnythingStarts() {
        Spawned explore = explore("--part", "3/2", "--", "true");
        assertThat(explore.exit()).isEqualTo(2);
        assertThat(explore.err()).contains("there is no part 3 of 2").doesNotContain("Starting");
    }

    @Test
    void theOutputOfAnOperatorThatDoesNotStartShowsNoSecret(@TempDir Path directory) throws IOException {
        Path secret = Files.writeString(
                directory.resolve("secret.yaml"),
                "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {password: 'correct&horse'}");
        Spawned explore = explore(
                "--sample",
                secret.toString(),
                "--",
                "sh",
                "-c",
                "echo 'u:correct%26horse@db'; printf 'u:correct&horse' | base64; exit 1");
        assertThat(explore.exit()).isEqualTo(1);
        assertThat(explore.err()).contains("u:<password of Secret login>@db", "dTpj<password of Secret login>\n");
    }
}
