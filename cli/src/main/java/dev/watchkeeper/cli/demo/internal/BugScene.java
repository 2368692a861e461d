package dev.watchkeeper.cli.demo.internal;

import dev.watchkeeper.Manager;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controlplane.ControlPlane;
import dev.watchkeeper.testkit.CrashTest;
import dev.watchkeeper.testkit.Exploration;
import dev.watchkeeper.testkit.TestCluster;
import io.fabric8.kubernetes.api.model.ServiceAccount;
import io.fabric8.kubernetes.api.model.ServiceAccountBuilder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.FileUtils;

/** An exploration finds a bug that only a crash at one moment brings out. */
record BugScene(Stage stage, ControlPlane plane) {
    void play() throws Exception {
        stage.heading("A test that finds a bug by itself");
        stage.say(
                "An operator opens an account outside, and then records its number. Explore it from one sample object.");
        String report = "";
        try (var cluster = new TestCluster(plane)) {
            Exploration.of(cluster, BugScene::install)
                    .from(new ServiceAccountBuilder()
                            .withNewMetadata()
                            .withName("shop")
                            .endMetadata()
                            .build())
                    .run();
        } catch (AssertionError found) {
            report = String.valueOf(found.getMessage());
        }
        List<String> first =
                report.lines().takeWhile(line -> !line.startsWith("To replay")).toList();
        for (String line : first) {
            stage.say("| " + line);
        }
        stage.expect("it found that a crash opens a second account", () -> first.contains("+ file account-2 exists"));
    }

    private static void install(Manager manager, CrashTest.Run run) {
        Path bank = run.directory();
        manager.controller(ServiceAccount.class)
                .finalizer("example.com/account", (owner, context) -> FileUtils.cleanDirectory(bank.toFile()))
                .reconcile((owner, context) -> {
                    if (!owner.getMetadata().getLabels().containsKey("account")) {
                        String number = "account-"
                                + (FileUtils.listFiles(bank.toFile(), null, false)
                                                .size()
                                        + 1);
                        Files.createFile(bank.resolve(number));
                        context.patch(owner, Map.of("metadata", Map.of("labels", Map.of("account", number))));
                    }
                    return Result.done();
                });
    }
}
