package dev.watchkeeper.simulation.internal.controllers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.Manager;
import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Result;
import dev.watchkeeper.controller.Sweep;
import dev.watchkeeper.leader.Election;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sweeps of many outside systems, of which each App names one. */
class SweepRoundsTest extends OneController {
    private static final int SYSTEMS = 60;

    private final Map<String, List<Sweep.Entry>> outside = new HashMap<>();
    private final List<Long> secondsOfListings = new ArrayList<>();

    private int secondsToRemove;
    private UnaryOperator<Sweep> rule = UnaryOperator.identity();

    private void declare(ControllerBuilder<App> builder) {
        builder.sweep(
                        (app, context) -> systemOf(Key.of(app)),
                        system -> rule.apply(Sweep.of(
                                        () -> {
                                            secondsOfListings.add(time.nanos() / 1_000_000_000);
                                            return List.copyOf(outside.get(system));
                                        },
                                        entry -> {
                                            calls.add(entry.id());
                                            pass(secondsToRemove);
                                            outside.get(system).remove(entry);
                                        })
                                .every(Duration.ofMinutes(1))))
                .reconcile((app, context) -> {
                    var entry = new Sweep.Entry(
                            app.getMetadata().getName(),
                            Key.of(app),
                            app.getMetadata().getUid());
                    List<Sweep.Entry> entries =
                            outside.computeIfAbsent(systemOf(Key.of(app)), unused -> new ArrayList<>());
                    entries.remove(entry);
                    entries.add(entry);
                    return Result.done();
                });
    }

    /** Each system has the entry of a keeper, and those of two tenants. */
    private void operate(int systems, Script script) {
        play(this::declare, () -> {
            List.of("keeper", "first", "second").forEach(prefix -> createApps("a", prefix, systems));
            pass(70);
            script.run();
        });
    }

    private static String systemOf(Key app) {
        return app.name().replaceFirst(".*-", "");
    }

    private void deleteApps(String pattern) {
        server.all(Server.APPS).stream()
                .filter(app -> Server.key(app).name().matches(pattern))
                .forEach(app -> server.delete(Server.APPS, app, "Background"));
    }

    private int entries() {
        return outside.values().stream().mapToInt(List::size).sum();
    }

    @Test
    void listingsAreSpreadOverThePeriodAndAnOrphanGoesWithinIt() {
        operate(SYSTEMS, () -> {
            secondsOfListings.clear();
            pass(60);
            assertThat(secondsOfListings)
                    .hasSize(SYSTEMS + 1)
                    .allMatch(second -> Collections.frequency(secondsOfListings, second) <= 3);

            deleteApps("first-7");
            pass(65);
            assertThat(entries()).isEqualTo(3 * SYSTEMS);
        });
    }

    @Test
    void steadyChurnBelowTheBrakeNeverAddsUp() {
        operate(0, () -> {
            pass(15);
            for (int period = 0; period < 5; period++) {
                for (int i = 0; i < 4; i++) {
                    createApps("a", "short" + period + i, 1);
                }
                if (period == 0) {
                    createApps("a", "keeper", 1);
                }
                pass(5);
                deleteApps("short.*");
                pass(55);
            }
            pass(60);
            assertThat(entries()).isEqualTo(2);
        });
    }

    @Test
    void theBrakeSeesALossInAllSystemsAlthoughOneIsListedFirst() {
        operate(SYSTEMS, () -> {
            deleteApps("(first|second)-.*");
            pass(200);
            assertThat(entries()).isEqualTo(3 * SYSTEMS + 1);
            assertThat(findings()).singleElement().asString().contains("sweep-braked");
        });
    }

    /** With evidence, the brake also voids the receipts. Without, only the withdrawal stops a removal. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theBrakeWithdrawsRemovalsThatWaitForAnotherReplicasKeys(boolean withEvidence) {
        rule = withEvidence ? rule : Sweep::withoutEvidence;
        options = builder -> builder.sharding(Election.named("test"));
        secondsToRemove = 40;
        operate(20, () -> {
            Manager second = newManager();
            declare(second.controller(App.class));
            second.start();
            // Only the replica that holds this keeper goes on knowing the system.

            createApp("a", "keeper-own");
            IntStream.range(0, 16).forEach(i -> createApp("a", "early" + i + "-own"));
            pass(180);

            deleteApps("early.*");
            for (int waited = 0; waited < 120 && calls.isEmpty(); waited++) {
                pass(1);
            }
            deleteApps("(first|second)-.*");
            pass(70);
            List<String> begun = List.copyOf(calls);
            pass(300);
            assertThat(calls).isEqualTo(begun).hasSizeBetween(1, 15);
        });
    }
}
