package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.scaffold.internal.Scaffold;
import dev.watchkeeper.runtime.internal.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "new",
        description = "Write a new operator: a project with a resource, a reconciler, tests and manifests.")
final class NewCommand implements Callable<Integer> {
    @Parameters(paramLabel = "DIR", description = "A directory that is new, or holds only hidden files.")
    Path directory;

    @Option(
            names = "--group",
            required = true,
            paramLabel = "GROUP",
            description = "A domain of yours, such as example.com.")
    String group;

    @Option(
            names = "--kind",
            required = true,
            paramLabel = "KIND",
            description = "The resource's kind, such as Widget.")
    String kind;

    @Option(names = "--cluster-scoped", description = "The resource has no namespace.")
    boolean clusterScoped;

    @Option(names = "--framework", paramLabel = "NAME", description = "plain (the default), spring or quarkus.")
    Scaffold.Framework framework = Scaffold.Framework.PLAIN;

    @Option(names = "--build", paramLabel = "TOOL", description = "maven (the default) or gradle.")
    Scaffold.Build build = Scaffold.Build.MAVEN;

    @Override
    public Integer call() throws IOException {
        Scaffold scaffold = UsageException.checking(() -> new Scaffold(group, kind, clusterScoped, framework, build));
        scaffold.writeTo(directory);
        System.err.println(
                "Wrote the operator to " + Text.line(directory.toString(), 1000)
                        + ". Run `" + scaffold.verifyCommand() + "` there; its README goes on from that.\n"
                        + "If the build cannot find dev.watchkeeper, run `mvn install -Dquick -DskipTests` in Watchkeeper's checkout first.");
        return 0;
    }
}
