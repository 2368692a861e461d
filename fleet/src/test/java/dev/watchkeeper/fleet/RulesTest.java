package dev.watchkeeper.fleet;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Key;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** A simulated world, second by second, in which agents, bypasses, monitors and outages come and go in random order. */
class RulesTest {
    private static final int TTL = 9;
    private static final Key KEY = new Key("ns", "h");

    private final AtomicLong clock = new AtomicLong();

    /** Returns what was observed of the host and its workload at each second. */
    private List<String> live(long seed, boolean withBypasses) {
        var random = new Random(seed);
        var intent = new Random(seed + 1);
        Host host = Host.named("ns", "h");
        var workload = new Workload();
        workload.setSpec(new Workload.Spec("h", null));
        var liveness = new Liveness(clock::get);
        Heartbeat heartbeat = null;
        boolean agent = true;
        boolean outage = false;
        int lastBeat = 0;
        int undisturbedSince = 0;
        List<String> observed = new ArrayList<>();
        for (int now = 0; now < 300; now++) {
            if (intent.nextInt(5) == 0) {
                host.setSpec(new Host.Spec(withBypasses && !host.bypassed()));
            }
            switch (random.nextInt(40)) {
                case 0, 1 -> agent = !agent;
                case 2 -> {
                    liveness = new Liveness(clock::get);
                    undisturbedSince = now;
                }
                case 3 -> heartbeat = null;
                default -> outage = random.nextInt(outage ? 5 : 40) == 0 ? !outage : outage;
            }
            for (int quarter = 0; quarter < 4; quarter++) {
                clock.addAndGet(250_000_000);
                if (!outage) {
                    liveness.contact();
                }
            }
            if (outage) {
                undisturbedSince = now + 1;
                continue;
            }
            if (agent) {
                heartbeat = new Heartbeat(TTL, "", "at " + now);
                lastBeat = now;
            }
            boolean wasAlive = host.alive();
            host.setStatus(Rules.status(
                    host, Rules.judge(KEY, host.getStatus(), heartbeat, liveness, FleetMonitor.Brake.DEFAULT)));
            if (!host.alive()) {
                liveness.forget(KEY);
            }
            boolean wasRunning =
                    workload.getStatus() != null && workload.getStatus().running();
            Rules.reasonToBeDown(workload, host)
                    .ifPresent(reason -> workload.setStatus(new Workload.Status(false, false, reason, null, null)));

            assertThat(host.getStatus().schedulable())
                    .isEqualTo(host.alive() && !host.bypassed())
                    .isEqualTo(Rules.place(List.of(host), name -> 0).isPresent());
            assertThat(workload.getStatus().running())
                    .as("only an agent marks up, and only a death marks down")
                    .isEqualTo(wasRunning && host.alive());
            if (heartbeat == null || now - Math.max(lastBeat, undisturbedSince) >= TTL) {
                assertThat(host.alive()).as("dead at %d", now).isFalse();
            } else if (now - lastBeat < TTL && (agent || wasAlive)) {
                assertThat(host.alive()).as("alive at %d", now).isTrue();
            }
            if (!wasAlive && !agent) {
                assertThat(host.alive()).as("the dead stay dead").isFalse();
            }
            if (agent && random.nextBoolean()) {
                workload.setStatus(new Workload.Status(true, true, "NoProbe", "h", host.downs()));
            }
            observed.add(host.alive() + " " + workload.getStatus());
        }
        return observed;
    }

    @Property(tries = 200, seed = "8")
    void theRulesHoldInAnyOrderAndBypassesChangeNoObservation(@ForAll long seed) {
        assertThat(live(seed, true)).isEqualTo(live(seed, false));
    }

    @Test
    void aReportFromBeforeTheLastDeathDoesNotCountThoughTheHostIsBack() {
        Host host = Host.named("ns", "h");
        host.setStatus(new Host.Status(true, true, 2, null, null));
        var workload = new Workload();
        workload.setSpec(new Workload.Spec("h", null));
        workload.setStatus(new Workload.Status(true, true, "NoProbe", "h", 1L));
        assertThat(Rules.reasonToBeDown(workload, host)).contains("AwaitingReport");
    }

    @Test
    void anOutageRestartsTheTtl() {
        var liveness = new Liveness(clock::get);
        var heartbeat = new Heartbeat(TTL, "", "same");
        liveness.remaining(KEY, heartbeat);
        clock.addAndGet(SECONDS.toNanos(100));
        assertThat(liveness.remaining(KEY, heartbeat)).contains(Duration.ofSeconds(TTL));
        liveness.contact();
        assertThat(liveness.remaining(KEY, heartbeat)).contains(Duration.ofSeconds(TTL));
    }
}
