package dev.watchkeeper.packaging.cluster.internal;

import dev.watchkeeper.packaging.check.internal.CrdComparison;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.webhook.internal.Conversions;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import tools.jackson.databind.node.ObjectNode;

/** Leaves a kind readable and writable once its operator has gone, however it went. It can be run again. */
public final class ConversionStop {
    private ConversionStop() {}

    /** A kind that cannot be mended is reported, and holds up no other. It throws at the end if there was one. */
    public static void run(CrdServer server, List<ObjectNode> crds, Consumer<String> report)
            throws InterruptedException {
        List<String> failures = new ArrayList<>();
        for (ObjectNode crd : crds) {
            try {
                stop(server, crd, report);
            } catch (IllegalStateException | ApiException e) {
                failures.add(Text.of(e));
            }
        }
        if (!failures.isEmpty()) {
            throw new IllegalStateException(String.join("; ", failures));
        }
    }

    private static void stop(CrdServer server, ObjectNode crd, Consumer<String> report) throws InterruptedException {
        String name = CrdComparison.nameOf(crd);
        if (!Conversions.isOn(crd) && Conversions.stoppedVersions(crd).isEmpty()) {
            report.accept(name + " has no conversion.");
            return;
        }
        var service = new ConversionService(server, crd);
        if (service.hasReadyPod()) {
            throw new IllegalStateException(
                    "a Pod that is ready still converts " + name + "; uninstall its operator first");
        }
        service.removeDeadConfigurations(report);
        ObjectNode stopped = server.update(name, live -> Conversions.isOn(live) ? Conversions.stopped(live) : live);
        String storage = CrdServer.readableVersion(stopped);
        report.accept("The conversion of " + name + " is off, and only " + storage + " is served.");

        server.awaitEveryServer();
        // Without a conversion, the server cannot read the fields that a manager holds in another version.
        Migration.moveManagers(server, stopped, version -> !version.equals(storage), report);
    }
}
