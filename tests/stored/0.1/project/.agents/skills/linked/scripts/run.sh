#!/bin/sh
echo tiles
