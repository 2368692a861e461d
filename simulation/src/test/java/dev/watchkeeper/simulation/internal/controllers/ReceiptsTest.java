package dev.watchkeeper.simulation.internal.controllers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Controller;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.informer.Watch;
import dev.watchkeeper.leader.Election;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.node.ObjectNode;

/** Sweeps with their default settings, over hours of simulated time. */
class ReceiptsTest extends OneController {
    private static final String PAUSED = "example.com/paused";
    private static final int PERIOD = 700;

    /** By host, which stands for a credential. */
    private final Map<String, Set<Sweep.Entry>> systems = new TreeMap<>();

    private Controller<App> controller;
    private String hung = "";
    private int listings;

    private Set<Sweep.Entry> system(String host) {
        return systems.computeIfAbsent(host, unused -> new LinkedHashSet<>());
    }

    private long entries() {
        return systems.values().stream().mapToLong(Set::size).sum();
    }

    private void declare(ControllerBuilder<App> builder) {
        controller = builder.pausedBy(PAUSED)
                .sweep(
                        (app, context) -> app.getSpec().host(),
                        host -> Sweep.of(
                                () -> {
                                    listings++;
                                    time.sleep(Duration.ofDays(host.equals(hung) ? 9 : 0));
                                    if (host.startsWith("slow")) {
                                        time.sleep(Duration.ofSeconds(9));
                                        throw new IOException("timed out");
                                    }
                                    return List.copyOf(system(host));
                                },
                                system(host)::remove))
                .reconcile((app, context) -> {
                    String id = context.stableUid();
                    system(app.getSpec().host()).removeIf(entry -> entry.id().equals(id));
                    system(app.getSpec().host())
                            .add(new Sweep.Entry(
                                    id, Key.of(app), app.getMetadata().getUid()));
                    calls.add(id);
                    return Result.done();
                });
    }

    private ObjectNode create(String name, String host) {
        ObjectNode app = Server.object(new Key("a", name));
        app.putObject("spec").put("slots", 1).put("host", host);
        server.create(Server.APPS, app);
        pass(1);
        return server.find(Server.APPS, new Key("a", name)).orElseThrow();
    }

    private void restore(ObjectNode saved) {
        ObjectNode copy = saved.deepCopy();
        copy.withObject("/metadata").retain("namespace", "name", "annotations");
        server.create(Server.APPS, copy);
        pass(1);
    }

    private void whileDown(Runnable change) {
        controller.close();
        change.run();
        declare(manager.controller(App.class));
        pass(60);
    }

    @Test
    void theBrakeCountsAllCredentialsTogetherAndHoldsThroughTheRestoreThatFollows() {
        play(this::declare, () -> {
            List<ObjectNode> lost = new ArrayList<>();
            for (int tenant = 0; tenant < 8; tenant++) {
                create("kept-" + tenant, "host-" + tenant);
                for (int i = 0; i < 4; i++) {
                    lost.add(create("lost-" + tenant + "-" + i, "host-" + tenant));
                }
            }

            whileDown(() -> lost.forEach(app -> server.delete(Server.APPS, app, "Background")));
            assertThat(findings()).singleElement().asString().contains("sweep-braked", "32 of 41");
            lost.subList(0, 30).forEach(this::restore);
            whileDown(() -> {});
            pass(PERIOD);

            assertThat(entries()).isEqualTo(41);
            lost.subList(30, 32).forEach(this::restore);
            pass(30);
            assertThat(findings()).isEmpty();
            assertThat(entries()).isEqualTo(41);
        });
    }

    @Test
    void anotherClustersEntriesNeitherGoNorBrakeTheRemovalOfOurOwn() {
        play(this::declare, () -> {
            for (int i = 0; i < 20; i++) {
                system("h").add(new Sweep.Entry("theirs-" + i, new Key("a", "theirs-" + i), "uid-" + i));
            }
            ObjectNode missed = create("missed", "h");

            whileDown(() -> server.delete(Server.APPS, missed, "Background"));

            assertThat(entries()).isEqualTo(21);
            assertThat(findings())
                    .singleElement()
                    .asString()
                    .contains("leftover-entry", "20 outside entries", "and 10 more");
        });
    }

    @Test
    void entriesThatStayUnderAnotherReplicasKeysDoNotMakeADeclaredSweepListAgain() {
        options = builder -> builder.sharding(Election.named("test"));
        List<Sweep.Entry> theirs = IntStream.range(0, 20)
                .mapToObj(i -> new Sweep.Entry("theirs-" + i, new Key("a", "theirs-" + i), "uid-" + i))
                .toList();
        Consumer<ControllerBuilder<App>> operator = builder -> builder.sweep(Sweep.of(
                        () -> {
                            listings++;
                            return theirs;
                        },
                        entry -> calls.add(entry.id())))
                .reconcile((app, context) -> Result.done());
        play(operator, () -> {
            Manager second = newManager();
            operator.accept(second.controller(App.class));
            second.start();
            pass(120);
            listings = 0;
            pass(PERIOD);
            assertThat(listings).isBetween(2, 4);
            assertThat(calls).isEmpty();
        });
    }

    @Test
    void aReceiptThatIsRefusedIsAFindingUntilItsOwnOwnerHasOneOrGoes() {
        play(this::declare, () -> {
            failure = request ->
                    request.method().equals("POST") && request.path().contains("/leases") ? refusal(403) : null;
            ObjectNode refused = create("refused", "h");
            failure = request -> null;
            create("accepted", "h");
            pass(60);
            assertThat(findings()).singleElement().asString().contains("the receipt of a/refused");
            server.delete(Server.APPS, refused, "Background");
            pass(2);
            assertThat(findings()).noneMatch(each -> each.contains("the receipt"));
        });
    }

    @Test
    void aReceiptThatCameFromABackupProvesNothing() {
        play(this::declare, () -> {
            ObjectNode late = create("late", "h");

            whileDown(() -> {
                server.delete(Server.APPS, late, "Background");
                for (ObjectNode receipt : server.all(Server.LEASES)) {
                    server.purge(Server.LEASES, receipt);
                    server.create(Server.LEASES, receipt.deepCopy());
                }
            });

            assertThat(entries()).isEqualTo(2);
            assertThat(findings()).singleElement().asString().contains("a/late");
        });
    }

    @Test
    void theEntryOfAnObjectThatWasPausedWhenItWentStays() {
        play(this::declare, () -> {
            create("neighbour", "h");
            edit(app -> app.withObject("/metadata/annotations").put(PAUSED, "true"));

            delete("Background");
            pass(PERIOD);

            assertThat(entries()).isEqualTo(2);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"at once", "outside the selector"})
    void soDoesThatOfOneWhosePauseNoReconcileSaw(String how) {
        play(this::declare, () -> {
            create("neighbour", "h");
            controller.close();
            declare(manager.controller(Watch.of(App.class).withLabels("!moved")));
            pass(60);

            if (how.equals("outside the selector")) {
                edit(app -> app.withObject("/metadata/labels").put("moved", "yes"));
            }
            server.edit(
                    Server.APPS,
                    app(),
                    app -> app.withObject("/metadata/annotations").put(PAUSED, "true"));
            delete("Background");
            pass(PERIOD);

            assertThat(entries()).isEqualTo(2);
        });
    }

    @Test
    void anEntryStaysIfAnObjectOfAnotherNameHasBeenGivenItsOwnersStableUid() {
        play(this::declare, () -> {
            create("neighbour", "h");
            ObjectNode heir = app().deepCopy();
            heir.withObject("/metadata").put("name", "heir");
            heir.withObject("/metadata/annotations")
                    .put(PAUSED, "true")
                    .put(
                            "watchkeeper.dev/stable-uid",
                            "uid=" + Server.uid(app()) + " object=simulated.example/App/a/heir");

            whileDown(() -> {
                restore(heir);
                delete("Background");
            });

            assertThat(entries()).isEqualTo(2);
        });
    }

    @Test
    void aSystemThatHangsIsAFindingAndHoldsUpNoOther() {
        play(this::declare, () -> {
            create("neighbour", "h");
            create("stuck", "dead");
            hung = "dead";

            delete("Background");
            pass(PERIOD + 200);

            assertThat(system("h")).hasSize(1);
            assertThat(findings()).singleElement().asString().contains("failing-sweep", "not answered");
        });
    }

    @Test
    void norDoManySystemsThatTimeOut() {
        play(this::declare, () -> {
            create("neighbour", "h");
            IntStream.range(0, 40).forEach(i -> create("slow-" + i, "slow-" + i));

            delete("Background");
            pass(2 * PERIOD);

            assertThat(system("h")).hasSize(1);
        });
    }

    @Test
    void aReceiptServesASystemThatIsNamedAgainHoursLaterAndGoesAfterADay() {
        play(this::declare, () -> {
            String uid = Server.uid(app());
            delete("Background");
            pass(3 * 3600);
            assertThat(entries()).isOne();

            create("next", "h");
            pass(60);
            assertThat(system("h")).noneMatch(entry -> entry.ownerUid().equals(uid));
            assertThat(server.evidence("receipt", uid)).hasSize(1);

            pass(22 * 3600);
            assertThat(server.all(Server.LEASES)).hasSize(1);
        });
    }

    @Test
    void aRestoredObjectKeepsItsStableUidThoughItsAnnotationsAreWipedWhileTheOperatorIsDown() {
        play(this::declare, () -> {
            ObjectNode saved = app();
            whileDown(() -> {
                server.delete(Server.APPS, saved, "Background");
                restore(saved);
            });

            edit(app -> app.withObject("/metadata").remove("annotations"));
            whileDown(() -> edit(app -> app.withObject("/metadata").remove("annotations")));

            assertThat(calls).hasSizeGreaterThan(3).containsOnly(Server.uid(saved));
            assertThat(app().at("/metadata/annotations")).isEqualTo(saved.at("/metadata/annotations"));
        });
    }

    @Test
    void aStableUidThatIsMistypedIsRefusedAndLeftAsItIs() {
        play(this::declare, () -> {
            edit(app -> app.withObject("/metadata/annotations").put("watchkeeper.dev/stable-uid", "db'; DROP"));
            pass(40);

            assertThat(calls).hasSize(1);
            assertThat(findings()).singleElement().asString().contains("failing-object", "must be like 'uid=");
        });
    }

    @Test
    void withoutTheRightToKeepReceiptsObjectsAreReconciledAndNothingIsSwept() {
        failure = request -> request.path().contains("/leases") ? refusal(403) : null;
        play(this::declare, () -> {
            create("neighbour", "h");

            delete("Background");
            pass(PERIOD);

            assertThat(entries()).isEqualTo(2);
            assertThat(findings())
                    .anyMatch(each -> each.startsWith("missing-permission"))
                    .anyMatch(each -> each.startsWith("leftover-entry"));
        });
    }
}
