/**
 * Whole managers with real controllers, on servers in memory and in simulated time. Exactly one thread runs at a time,
 * in an order that the seed decides.
 */
@NullMarked
package dev.watchkeeper.simulation.internal.controllers;

import org.jspecify.annotations.NullMarked;
