+asked(Device, Seq) <- answer(Device, Seq).
