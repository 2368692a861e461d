package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.doctor.internal.Fetcher;
import dev.watchkeeper.cli.io.internal.Output;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import tools.jackson.databind.JsonNode;

@Command(name = "retry", description = "Reconcile failing objects now, without waiting for their backoff.")
final class RetryCommand implements Callable<Integer> {
    @Parameters(index = "0", paramLabel = "URL", description = "The operator's status page, on loopback.")
    String address;

    @Parameters(
            index = "1..2",
            arity = "0..2",
            hideParamSyntax = true,
            paramLabel = "KIND/NAME",
            description = "Such as widget/web.")
    List<String> words = List.of();

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NS",
            description = "Default: every namespace that has the name.")
    @Nullable
    String namespace;

    @Option(names = "--all", description = "Every object that is failing, stalled, waiting or being deleted.")
    boolean all;

    @Override
    public Integer call() throws IOException {
        if (all != words.isEmpty() || (all && namespace != null)) {
            throw new UsageException("name one object as KIND/NAME, or give --all alone");
        }
        JsonNode answer = new Fetcher(null, null)
                .post(UsageException.checking(() -> Fetcher.address(address))
                        .resolve("/retry" + (all ? "" : Subjects.query(words, namespace))));
        if (!answer.path("note").asString("").isEmpty()) {
            throw new IllegalStateException(answer.path("note").asString());
        }
        int retried = answer.path("retried").asInt(0);
        new Output().line("Retrying " + retried + (retried == 1 ? " object." : " objects."));
        return ExplainCommand.elsewhere(answer);
    }
}
