"""Operations that exist to serve a door. The daemon imports every module in here."""
